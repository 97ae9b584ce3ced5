/* A library for LD_PRELOAD, which writes stacks to the file that WINCHAIN_STACKS names. traces.py describes its lines.
 *
 * It writes that of a thread which crashes, and that of a thread which gets the signal SIGRTMAX.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define DEEPEST 72 /* frames */

static char stacks[4096], program[4096], spare_stack[1 << 18];

static void write_frame(int file, char *address) {
    Dl_info symbol = {0};
    struct link_map *module = NULL;

    if (dladdr1(address, &symbol, (void **)&module, RTLD_DL_LINKMAP))
        dprintf(file, "frame\t%s\t%lx\t%s\t\t0\n", *module->l_name ? module->l_name : program,
                (unsigned long)address - module->l_addr, symbol.dli_sname ? symbol.dli_sname : "");
    else
        dprintf(file, "frame\t\t%lx\t\t\t0\n", (unsigned long)address);
}

static void write_stack(int number) {
    void *addresses[DEEPEST];
    int depth = backtrace(addresses, DEEPEST), first = 0, file = open(stacks, O_WRONLY | O_APPEND | O_CREAT, 0600);

    /* The program's own handler may have passed the signal on. Every handler returns to the same address. */
    for (int at = 0; at < depth; at++)
        if (addresses[at] == __builtin_return_address(0))
            first = at + 1;
    lockf(file, F_LOCK, 0);
    if (number == SIGRTMAX)
        dprintf(file, "running\t%d\t%d\nthread\n", getpid(), getppid());
    else
        dprintf(file, "fault\t-%x\nthread\n", number);
    /* A caller's address is where it will go on, which may be on its next line. */
    for (int at = first; at < depth; at++)
        write_frame(file, (char *)addresses[at] - (at > first));
    close(file);
    if (number != SIGRTMAX) {
        signal(number, SIG_DFL);
        raise(number);
    }
}

__attribute__((constructor)) static void watch_signals(void) {
    const int numbers[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGRTMAX};
    const struct sigaction action = {.sa_handler = write_stack, .sa_flags = SA_ONSTACK | SA_RESTART};
    const stack_t spare = {.ss_sp = spare_stack, .ss_size = sizeof spare_stack};
    void *address;

    if (!getenv("WINCHAIN_STACKS") || readlink("/proc/self/exe", program, sizeof program - 1) < 0)
        return;
    snprintf(stacks, sizeof stacks, "%s", getenv("WINCHAIN_STACKS"));
    backtrace(&address, 1); /* The first call loads a library, which a handler must not do. */
    sigaltstack(&spare, NULL);
    for (unsigned at = 0; at < sizeof numbers / sizeof *numbers; at++)
        sigaction(numbers[at], &action, NULL);
}
