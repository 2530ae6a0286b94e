/* The types of file that are known by their extensions and first bytes. */
#include "files/types.h"

#include <string.h>

static const file_type anything = {FILE_RAW, "raw bytes", ".bin .raw "}, unknown = {FILE_RAW, "raw bytes", ""};

static const file_type types[] = {
    {FILE_PNG, "a PNG picture", ".png ", "\x89PNG\r\n\x1A\n"},
    {FILE_DDS, "a DDS texture", ".dds ", "DDS |"},
    {FILE_NPY, "a NumPy array", ".npy ", "\x93NUMPY"},
    {FILE_CSV, "a CSV table", ".csv "},
    {FILE_CSV, "a TSV table", ".tsv "},
    {FILE_OBJ, "an OBJ mesh", ".obj "},
    {FILE_TEXT, "text", ".txt .json .sarif .yaml .yml .toml .xml .md "},
    {FILE_FOREIGN, "HLSL source", ".hlsl .hlsli .fx .fxh "},
    {FILE_FOREIGN, "a JPEG picture", ".jpg .jpeg .jpe .jfif ", "\xFF\xD8\xFF\xE0"},
    {FILE_FOREIGN, "an OpenEXR picture", ".exr ", "\x76\x2F\x31\x01\x02"},
    {FILE_FOREIGN, "a BMP picture", ".bmp .dib "},
    {FILE_FOREIGN, "a GIF picture", ".gif ", "GIF89a"},
    {FILE_FOREIGN, "a TGA picture", ".tga "},
    {FILE_FOREIGN, "a TIFF picture", ".tif .tiff "},
    {FILE_FOREIGN, "a Radiance picture", ".hdr ", "#?RADIANCE"},
    {FILE_FOREIGN, "a Netpbm picture", ".pbm .pgm .ppm .pnm .pam .pfm "},
    {FILE_FOREIGN, "a KTX texture", ".ktx .ktx2 ", "\xABKTX "},
    {FILE_FOREIGN, "a picture in another format",
     ".webp .avif .heic .heif .jxl .jp2 .qoi .ico .psd .svg .apng .astc .basis .pvr .dng "},
    {FILE_FOREIGN, "a NumPy archive", ".npz "},
    {FILE_FOREIGN, "an archive", ".zip .gz .tgz .bz2 .xz .zst .lz4 .7z .rar .tar "},
    {FILE_FOREIGN, "a container of data", ".h5 .hdf5 .mat .nc .pkl .pickle .pt .pth .safetensors .onnx .parquet "},
    {FILE_FOREIGN, "a spreadsheet or document", ".xls .xlsx .ods .pdf "},
    {FILE_FOREIGN, "a mesh in another format", ".gltf .glb .fbx .ply .stl .dae .usd .usdz "},
    {FILE_FOREIGN, "sound or video", ".wav .mp3 .ogg .flac .mp4 .mov .mkv .webm .avi "},
};

static bool lists_extension(const file_type *type, const char *path)
{
    for (const char *at = type->extensions; *at; at += strcspn(at, " ") + 1) {
        char extension[16];
        snprintf(extension, sizeof extension, "%.*s", (int)strcspn(at, " "), at);
        if (has_extension(path, extension))
            return true;
    }
    return false;
}

const file_type *file_type_of(const char *path)
{
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (lists_extension(&types[i], path))
            return &types[i];
    return lists_extension(&anything, path) ? &anything : &unknown;
}

bool name_suits_yaml(const char *path)
{
    static const file_type yaml = {.extensions = ".yaml .yml .txt "};
    return file_type_of(path)->is == FILE_RAW || lists_extension(&yaml, path);
}

void file_type_confirm(task *t, const char *path, bytes contents, const char *place)
{
    const file_type *named = file_type_of(path);
    for (const file_type *found = types; found < types + COUNT_OF(types); found++) {
        if (named == &anything || found == named || !found->magic)
            continue;
        if (strncmp((const char *)contents.data, found->magic, strlen(found->magic)))
            continue;
        const char *remedy = found->is == FILE_FOREIGN
                                 ? "convert it"
                                 : text_of(t, "name it %.*s", (int)strcspn(found->extensions, " "), found->extensions);
        fail_in(t, RF_ERR_MALFORMED, place, "%s is named as %s, but holds %s; %s, or name it .bin to take its bytes",
                path, named->what, found->what, remedy);
    }
}
