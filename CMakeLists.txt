cmake_minimum_required(VERSION 3.18...3.31)
project(exactvec LANGUAGES CXX)

option(EXACTVEC_WERROR "Treat compiler warnings as errors" OFF)
option(EXACTVEC_SANITIZE "Build with AddressSanitizer and UBSan" OFF)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

include(CheckCXXSourceCompiles)
include(CheckCXXSymbolExists)
check_cxx_source_compiles(
  "#include <charconv>
  int main() { char text[8]; return *std::to_chars(text, text + 8, 0.5).ptr; }"
  EXACTVEC_TO_CHARS)
if(NOT EXACTVEC_TO_CHARS)
  message(FATAL_ERROR "exactvec needs std::to_chars for floats: use GCC 11 or Clang 14 or later. "
                      "On macOS, MACOSX_DEPLOYMENT_TARGET must be 13.3 or later.")
endif()

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)
find_package(Eigen3 3.4 CONFIG REQUIRED PATH_SUFFIXES cmeel.prefix/share/eigen3/cmake)
find_package(OpenMP COMPONENTS CXX)

add_compile_options(-Wall -Wextra $<$<BOOL:${EXACTVEC_WERROR}>:-Werror>)
if(EXACTVEC_SANITIZE)
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow)
  add_compile_options(${sanitizers} -fno-sanitize-recover=all -Og -g1 -D_GLIBCXX_ASSERTIONS)
  add_link_options(${sanitizers})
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

# With CMAKE_UNITY_BUILD, pybind11's templates are compiled once instead of once for each binding.
file(GLOB bindings cpp/bindings/*.cpp)
set_source_files_properties(${bindings} PROPERTIES UNITY_GROUP bindings)
set_target_properties(_core PROPERTIES UNITY_BUILD_MODE GROUP)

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
