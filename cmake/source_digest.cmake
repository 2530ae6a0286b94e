# Run with -P: writes to OUTPUT a header that defines a digest of the library's source under ROOT. Compiled kernels are
# keyed on it, so the command, the shared library and a program that links the static one all accept each other's.
file(GLOB_RECURSE files RELATIVE ${ROOT} ${ROOT}/src/*.[ch] ${ROOT}/src/*.def ${ROOT}/include/*)
set(digests "")
foreach(name ${files})
    file(SHA256 ${ROOT}/${name} digest)
    string(APPEND digests "${name} ${digest}\n")
endforeach()
string(SHA256 digest "${digests}")
string(SUBSTRING ${digest} 0 32 digest)
file(WRITE ${OUTPUT} "#define RF_SOURCE_DIGEST \"${digest}\"\n")
