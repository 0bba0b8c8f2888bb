cmake_minimum_required(VERSION 3.18)
project(rondo VERSION 0.1.0 LANGUAGES C)

option(RONDO_TESTS "Build the tests" OFF)
option(RONDO_BENCH "Build the benchmarks, which need SimGrid" OFF)
option(RONDO_WERROR "Treat warnings as errors" OFF)
set(RONDO_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_XOPEN_SOURCE=700 RONDO_VERSION="${PROJECT_VERSION}")
# Without fused multiply-adds, a prediction is the same on every machine.
add_compile_options(-Wall -Wextra -Wshadow -Wformat=2 -Wvla -ffp-contract=off
    $<$<COMPILE_LANGUAGE:C>:-Wmissing-prototypes> $<$<BOOL:${RONDO_WERROR}>:-Werror>)
if(RONDO_SANITIZE)
    add_compile_options(-fsanitize=${RONDO_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
    add_link_options(-fsanitize=${RONDO_SANITIZE})
endif()

find_package(PkgConfig REQUIRED)
pkg_check_modules(GLIB REQUIRED IMPORTED_TARGET glib-2.0>=2.68)
pkg_check_modules(EXPAT REQUIRED IMPORTED_TARGET expat)
pkg_check_modules(INIH REQUIRED IMPORTED_TARGET inih)
pkg_check_modules(YAJL REQUIRED IMPORTED_TARGET yajl)

include(cmake/Folder.cmake)

rondo_folder(base USES PkgConfig::GLIB PkgConfig::EXPAT PkgConfig::INIH m)
rondo_folder(topo_models USES rondo_base)
rondo_embed(topo_models hardware data/hardware.ini)
rondo_embed(topo_models presets data/presets/*.ini)

if(RONDO_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
