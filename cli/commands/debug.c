/* refract debug: the debug adapter, for an editor to start. */
#include "commands/commands.h"
#include "dap/server.h"
#include "shaders/load.h"

#include <unistd.h>

static const option debug_options[] = {
    {"wave-size", "N", "lanes in a wave, 4 to 128 (default: the shader's, or 32)"},
    {0},
};

static int debug(task *t, const arguments *args)
{
    if (isatty(STDIN_FILENO))
        fail(t, RF_ERR_ARGUMENT, "'refract debug' talks to an editor, not to a terminal; see 'refract debug --help'");
    return serve(t, args);
}

const command debug_command = {
    "debug",
    "[PIPELINE [SHADER...]]",
    "let an editor stop and step shaders, and show their variables",
    "Speaks the Debug Adapter Protocol on standard input and output, and runs a pipeline file on the reference "
    "interpreter. The editor's launch configuration names that file as 'program', with 'shaders' and 'args' for the "
    "rest of the command line. What is given here serves as the default.",
    0,
    SIZE_MAX,
    {debug_options, hlsl_options},
    debug,
};
