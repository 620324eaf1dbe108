/* Text and an exit status for the debugger or the emulator, by semihosting. A product would use a UART. */
#ifndef CONSOLE_H
#define CONSOLE_H

void console_print(const char *text);
void console_print_number(unsigned number);
_Noreturn void console_exit(int status);

#endif
