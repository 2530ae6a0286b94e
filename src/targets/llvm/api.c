/* Finds libLLVM, resolves the functions that we call, and registers its targets. Merely loading it takes 10 ms or
 * more, which a program that linked to it would pay at each start, even to write SPIR-V or to run cached code. */
#include "targets/llvm/api.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

llvm_api llvm;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static const char *problem = "libLLVM.so.22.1 was not found";

static bool resolve(void *library, const char *name, void *slot)
{
    void *address = dlsym(library, name);
    memcpy(slot, &address, sizeof address);
    return address != NULL;
}

static void register_targets(void *library)
{
    static const char *const targets[] = {"X86", "AArch64", "RISCV", "PowerPC", "LoongArch", "NVPTX", "AMDGPU"};
    static const char *const parts[] = {"TargetInfo", "Target", "TargetMC", "AsmPrinter", "AsmParser"};
    for (size_t t = 0; t < RF_COUNT(targets); t++)
        for (size_t p = 0; p < RF_COUNT(parts); p++) {
            char name[64];
            void (*initialize)(void);
            snprintf(name, sizeof name, "LLVMInitialize%s%s", targets[t], parts[p]);
            if (resolve(library, name, &initialize))
                initialize();
        }
}

static void load_once(void)
{
    const char *chosen = secure_getenv("REFRACT_LLVM");
    void *library = dlopen(chosen ? chosen : "libLLVM.so.22.1", RTLD_LAZY | RTLD_LOCAL);
    if (!library) {
        if (chosen)
            problem = "the library that REFRACT_LLVM names cannot be loaded";
        return;
    }
    bool complete = true;
#define LLVM_FUNCTION(name) complete &= resolve(library, "LLVM" #name, &llvm.name);
#include "targets/llvm/functions.def"
    unsigned major = 0, minor, patch;
    if (complete)
        llvm.GetVersion(&major, &minor, &patch);
    problem = major == 22 ? NULL : "the library that was found is another version";
    if (!problem)
        register_targets(library);
}

void llvm_load(rf_job *job)
{
    pthread_once(&once, load_once);
    if (problem)
        rf_fail(job, RF_ERR_UNSUPPORTED, "this needs LLVM 22 (Debian's package libllvm22), but %s", problem);
}
