# librondo-nccl.so, and the header for those who lack NVIDIA's.
file(GLOB nccl_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/exec/nccl/*.c)
set(nccl_exports ${PROJECT_SOURCE_DIR}/exec/nccl/exports.map)
add_library(librondo-nccl SHARED ${nccl_sources})
target_link_libraries(librondo-nccl PRIVATE rondo_exec)
# nodelete: its threads may outlive a dlclose().
target_link_options(librondo-nccl PRIVATE
    LINKER:--version-script=${nccl_exports} LINKER:--as-needed LINKER:-z,nodelete)
set_target_properties(librondo-nccl PROPERTIES
    OUTPUT_NAME rondo-nccl SOVERSION 0 LINK_DEPENDS ${nccl_exports})
configure_file(${PROJECT_SOURCE_DIR}/exec/nccl/nccl.h nccl/nccl.h COPYONLY)
