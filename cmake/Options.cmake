# cornerturn_configure(TARGET) gives one of our own targets the project's language level, warnings and sanitizers.
function(cornerturn_configure target)
  set_target_properties(${target} PROPERTIES
    CXX_STANDARD 20 CXX_STANDARD_REQUIRED ON CXX_EXTENSIONS OFF POSITION_INDEPENDENT_CODE ON
    CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  # Designated initializers leave fields out on purpose.
  set(warnings -Wall -Wextra -Wshadow -Wno-missing-field-initializers)
  if(CORNERTURN_WERROR)
    list(APPEND warnings -Werror)
  endif()
  # These come after a parent project's flags, so that none of those changes a result.
  set(exact_arithmetic -fno-fast-math -ffp-contract=off)
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${warnings};${exact_arithmetic}>")
  if(CORNERTURN_HAS_CUDA)
    set_target_properties(${target} PROPERTIES
      CUDA_ARCHITECTURES "${CORNERTURN_CUDA_ARCHITECTURES}" CUDA_RUNTIME_LIBRARY Static CUDA_VISIBILITY_PRESET hidden)
    target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr>")
  endif()
  if(CORNERTURN_SANITIZE)
    target_compile_options(${target} PRIVATE
      "$<$<COMPILE_LANGUAGE:CXX>:-fsanitize=${CORNERTURN_SANITIZE};-fno-sanitize-recover=all;-fno-omit-frame-pointer>")
    target_link_options(${target} PRIVATE "$<HOST_LINK:-fsanitize=${CORNERTURN_SANITIZE}>")
  endif()
endfunction()

# cornerturn_precompile(TARGET [HEADERS...]) is for a target of many files, most of whose time goes on these headers.
function(cornerturn_precompile target)
  if(CMAKE_UNITY_BUILD)
    return()
  endif()
  foreach(header algorithm array functional memory optional string variant vector ${ARGN})
    target_precompile_headers(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:<${header}$<ANGLE-R>>")
  endforeach()
endfunction()
