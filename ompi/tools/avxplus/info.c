#include "tool.h"
int info_main(int argc, char **argv) { return 0; }
