/* In place of libFuzzer: gives the harness each file that is named. */
#include "fuzz.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        struct stat status;
        FILE *file = stat(argv[i], &status) ? NULL : fopen(argv[i], "rb");
        if (!file) {
            perror(argv[i]);
            return 1;
        }
        fprintf(stderr, "%s\n", argv[i]);
        uint8_t *data = malloc((size_t)status.st_size);
        LLVMFuzzerTestOneInput(data, fread(data, 1, (size_t)status.st_size, file));
        free(data);
        fclose(file);
    }
    return argc < 2;
}
