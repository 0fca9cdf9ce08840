/* SPDX-License-Identifier: MIT */
/* Runs the suite that its argument names, or all of them. */
#include "harness.h"

#include <CUnit/Basic.h>
#include <ftw.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_TESTS 512

static struct {
    const char *file, *name;
    void (*run)(void);
} tests[MAX_TESTS];
static size_t test_count;

void harness_register(const char *file, const char *name, void (*test)(void))
{
    if (test_count == MAX_TESTS)
        abort();
    tests[test_count].file = strrchr(file, '/') + 1;
    tests[test_count].name = name;
    tests[test_count++].run = test;
}

void check_between(double value, double low, double high, const char *text, const char *file,
                   unsigned line)
{
    char message[512];
    snprintf(message, sizeof message, "%s is %.12g, not %.12g to %.12g", text, value, low, high);
    CU_assertImplementation(value >= low && value <= high, line, message, file, "", CU_FALSE);
}

void check_contains(const char *text, const char *part, const char *file, unsigned line)
{
    char message[2048];
    snprintf(message, sizeof message, "'%s' is not in '%s'", part, text);
    CU_assertImplementation(strstr(text, part) != NULL, line, message, file, "", CU_FALSE);
}

const char *abort_message(void (*action)(void))
{
    static char message[1024];
    FILE *capture = tmpfile();
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        dup2(fileno(capture), STDERR_FILENO);
        action();
        _Exit(0);
    }
    int status = 0;
    waitpid(child, &status, 0);
    rewind(capture);
    message[fread(message, 1, sizeof message - 1, capture)] = '\0';
    fclose(capture);
    return WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT ? message : "";
}

static char scratch_folder[PATH_MAX / 2];

const char *scratch_path(const char *name)
{
    static char path[PATH_MAX];
    if (!*scratch_folder) {
        const char *parent = getenv("TMPDIR");
        snprintf(scratch_folder, sizeof scratch_folder, "%s/nvme-ftl-tests-XXXXXX",
                 parent ? parent : "/tmp");
        if (!mkdtemp(scratch_folder))
            abort();
    }
    snprintf(path, sizeof path, "%s/%s", scratch_folder, name);
    return path;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

unsigned effort(unsigned quick, unsigned full)
{
    const char *is_full = getenv("NVME_FTL_FULL");
    return is_full && *is_full ? full : quick;
}

int main(int argc, char **argv)
{
    CU_initialize_registry();
    for (size_t index = 0; index < test_count; index++) {
        const char *file = tests[index].file;
        if ((argc > 1 && strcmp(file, argv[1]) != 0) ||
            (argc > 2 && !strstr(tests[index].name, argv[2])))
            continue;
        CU_pSuite suite = CU_get_suite(file);
        CU_add_test(suite ? suite : CU_add_suite(file, NULL, NULL), tests[index].name,
                    tests[index].run);
    }
    CU_basic_set_mode(CU_BRM_NORMAL);
    CU_basic_run_tests();
    bool passed = CU_get_number_of_tests_run() > 0 && CU_get_number_of_failures() == 0;
    CU_cleanup_registry();
    if (*scratch_folder)
        nftw(scratch_folder, remove_entry, 1, FTW_DEPTH | FTW_PHYS);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
