pkg_check_modules(SIMGRID REQUIRED IMPORTED_TARGET simgrid)
add_executable(rondo_bench main.c agreement.c simgrid_ring.c speed.c verdicts.c)
target_link_libraries(rondo_bench PRIVATE tests_studies_helpers PkgConfig::SIMGRID)

if(RONDO_EXEC)
    pkg_check_modules(OMPI REQUIRED IMPORTED_TARGET ompi-c)
    add_executable(rondo_against_mpi against_mpi.c)
    target_link_libraries(rondo_against_mpi PRIVATE rondo_exec PkgConfig::OMPI)
endif()
