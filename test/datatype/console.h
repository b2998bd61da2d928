/* Output for the programs that also run under Bochs. */
#ifndef TEST_CONSOLE_H
#define TEST_CONSOLE_H

#include <stdio.h>
#include <termios.h>
#include <unistd.h>

/* Also waits for a serial console, because an emulated machine stops when we exit. */
static inline void flush_output(void)
{
    fflush(stdout);
    tcdrain(STDOUT_FILENO);
}

#endif
