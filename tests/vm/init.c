/* The guest's first process. Runs each folder of /cases as an unprivileged user, prints the files that it
 * leaves there in hex, and powers off. */
#include "host.h"

#include <glob.h>
#include <sys/mount.h>
#include <sys/reboot.h>
#include <sys/stat.h>
#include <sys/wait.h>

#define NOBODY 65534
#define MAX_WORDS 32
#define PARANOID "/proc/sys/kernel/perf_event_paranoid"

static void read_lines(const char *path, char *lines[MAX_WORDS]) {
    FILE *file = fopen(path, "r");
    CHECK(file);
    for (int i = 0; i < MAX_WORDS - 1 && fscanf(file, "%m[^\n]\n", &lines[i]) == 1; i++)
        continue;
    fclose(file);
}

static void set_paranoid_level(void) {
    char *level[MAX_WORDS] = {0};
    read_lines(".paranoid", level);
    FILE *sysctl = fopen(PARANOID, "w");
    CHECK(sysctl && fputs(level[0], sysctl) >= 0 && fclose(sysctl) == 0);
}

static void become_case(void) {
    char *command[MAX_WORDS] = {0}, *environment[MAX_WORDS] = {0};
    read_lines(".command", command);
    read_lines(".environment", environment);
    set_paranoid_level();
    CHECK(chown(".", NOBODY, NOBODY) == 0 && setgid(NOBODY) == 0 && setuid(NOBODY) == 0);
    CHECK(freopen("stdout", "w", stdout) && freopen("stderr", "w", stderr));
    CHECK(command[0] && execve(command[0], command, environment) == 0);
}

static void run_case(const char *folder) {
    int status;
    CHECK(chdir(folder) == 0);
    pid_t child = fork();
    if (!child)
        become_case();
    CHECK(waitpid(child, &status, 0) == child);
    FILE *file = fopen("status", "w");
    CHECK(file && fprintf(file, "%d", status) > 0 && fclose(file) == 0);
}

static void print_file(const char *path) {
    FILE *file = fopen(path, "r");
    CHECK(file);
    printf("FILE %s ", path);
    for (int byte; (byte = getc(file)) != EOF;)
        printf("%02x", byte);
    printf("\n");
    fclose(file);
}

static void for_each(const char *pattern, void (*visit)(const char *path)) {
    glob_t found;
    CHECK(glob(pattern, 0, NULL, &found) == 0);
    for (size_t i = 0; i < found.gl_pathc; i++)
        visit(found.gl_pathv[i]);
    globfree(&found);
}

int main(void) {
    CHECK(getpid() == 1);
    CHECK(mount("proc", "/proc", "proc", 0, NULL) == 0 && mount("sysfs", "/sys", "sysfs", 0, NULL) == 0 &&
          mount("dev", "/dev", "devtmpfs", 0, NULL) == 0 && chmod("/tmp", 01777) == 0);
    for_each("/cases/*", run_case);
    for_each("/cases/*/*", print_file);
    printf("FINISHED\n");
    fflush(stdout);
    return reboot(RB_POWER_OFF);
}
