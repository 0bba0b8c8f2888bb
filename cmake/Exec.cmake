# The executor. It loads libibverbs and PMIx when it needs them, so only their headers count here.
find_package(Threads REQUIRED)
rondo_folder(exec USES rondo_planner rondo_traces Threads::Threads ${CMAKE_DL_LIBS})
target_compile_definitions(rondo_exec PUBLIC _GNU_SOURCE RONDO_HAS_EXEC)
target_compile_options(rondo_exec PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O3>)

function(rondo_optional_headers name module package)
    pkg_check_modules(${name} QUIET ${module})
    if(${name}_FOUND)
        target_compile_definitions(rondo_exec PUBLIC RONDO_HAS_${name})
        target_include_directories(rondo_exec SYSTEM PUBLIC ${${name}_INCLUDE_DIRS})
    else()
        message(STATUS "Building without ${module}: its headers (${package}) are missing")
    endif()
endfunction()
rondo_optional_headers(VERBS libibverbs libibverbs-dev)
rondo_optional_headers(PMIX pmix libpmix-dev)

include(cmake/Nccl.cmake)
