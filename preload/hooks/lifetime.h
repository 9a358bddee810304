#pragma once

/* Starts the recorder and arranges to hear of forks and of the end. Does its work once. */
void lifetime_begin(void);
