cmake_minimum_required(VERSION 3.18...3.31)
project(exactvec LANGUAGES CXX)

option(EXACTVEC_WERROR "Treat compiler warnings as errors" OFF)
option(EXACTVEC_SANITIZE "Build with AddressSanitizer and UBSan" OFF)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

include(CheckCXXSymbolExists)
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)
find_package(Eigen3 3.4 CONFIG REQUIRED PATH_SUFFIXES cmeel.prefix/share/eigen3/cmake)
find_package(OpenMP COMPONENTS CXX)

add_compile_options(-Wall -Wextra $<$<BOOL:${EXACTVEC_WERROR}>:-Werror>)
if(EXACTVEC_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -g1)
  add_link_options(-fsanitize=address,undefined)
endif()
include_directories(cpp)

file(GLOB sources CONFIGURE_DEPENDS cpp/*.cpp cpp/*/*.cpp)
list(FILTER sources EXCLUDE REGEX "cpp/kernels/")
pybind11_add_module(_core NO_EXTRAS ${sources})
target_link_libraries(_core PRIVATE Eigen3::Eigen)
target_compile_definitions(_core PRIVATE EIGEN_DONT_PARALLELIZE)
if(OpenMP_CXX_FOUND)
  target_link_libraries(_core PRIVATE OpenMP::OpenMP_CXX)
endif()

# One copy of the kernels for each instruction set; dispatch.cpp picks one at run time.
function(add_kernels name)
  add_library(kernels_${name} OBJECT cpp/kernels/kernels.cpp)
  target_compile_definitions(kernels_${name} PRIVATE EXACTVEC_KERNEL_SET=kernels_${name})
  target_compile_options(kernels_${name} PRIVATE -ffp-contract=fast ${ARGN})
  target_link_libraries(_core PRIVATE kernels_${name})
endfunction()

add_kernels(baseline)
check_cxx_symbol_exists(__x86_64__ "" EXACTVEC_X86)
if(EXACTVEC_X86)
  add_kernels(avx2 -mavx2 -mfma)
  add_kernels(avx512 -mavx512f -mavx512dq -mfma)
endif()

install(TARGETS _core DESTINATION exactvec)
