# Writes FILES into the C source OUTPUT as rondo_embedded_${NAME}; see base/embedded.h.
set(source "#include \"base/embedded.h\"\n\nconst RondoEmbedded rondo_embedded_${NAME}[] = {\n")
foreach(file ${FILES})
    get_filename_component(stem ${file} NAME_WLE)
    file(READ ${file} hex HEX)
    string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
    string(APPEND source "    { \"${stem}\", \"${escaped}\" },\n")
endforeach()
file(WRITE ${OUTPUT} "${source}    { 0, 0 },\n};\n")
