/* Linked with a library that starts a thread before any preloaded constructor has run. */
void early_join(void);

int main(void) {
    early_join();
}
