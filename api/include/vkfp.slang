// Function pointers for Slang, through VK_VKFP_function_pointers. The manual is docs/shaders.md.
//
//     import vkfp;
//     uint fib(uint n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
//
//     declareMaxDepth(32);
//     Fn1<uint, uint> f = odd ? addressOf(twice) : addressOf(fib);
//     uint y = f(x);
//
// Compile with `-O0 -disable-non-essential-validations`. Reach a recursive function through a pointer or an
// interface only: slangc 2026.12 never finishes if plain calls lead from the entry point into a cycle.
module vkfp;

#define VKFP_REQUIRE OpExtension "SPV_INTEL_function_pointers"; OpCapability FunctionPointersINTEL;

// A marker is a call through a reserved constant.
#define VKFP_MARKER(kind, OPERANDS) \
    let marker = 0xF9F90100u + kind; \
    let marked = spirv_asm { VKFP_REQUIRE result:$$uint = OpFunctionPointerCallINTEL $marker OPERANDS }

/// What all pointer types have. `value` is the 32-bit pointer value, and 0 is null.
public interface IFunctionPointer {
    public property uint value { get; }
    public __init(uint value);
}

// Slang infers no parameter pack from a function, so each arity has its own type and its own overloads:
//     addressOf(f)          the pointer to f
//     chooseValue(f, 7)     lets a host write 7 for f, without a query
//     exportAs(f, "f")      offers f to other modules and to the host's queries
#define VKFP_POINTER(Name, TYPES, PARAMETER_TYPES, PARAMETERS, OPERANDS) \
    public struct Name<TYPES> : IFunctionPointer { \
        public uint value; \
        [ForceInline] public __init(uint value) { this.value = value; } \
        [ForceInline] public R operator()(PARAMETERS) { \
            let pointer = value; \
            return spirv_asm { VKFP_REQUIRE result:$$R = OpFunctionPointerCallINTEL $pointer OPERANDS }; \
        } \
        [ForceInline] public R callUniform(PARAMETERS) { \
            let pointer = value; \
            return spirv_asm { \
                VKFP_REQUIRE \
                %same:$$uint = OpCopyObject $pointer; \
                OpDecorate %same Uniform; \
                result:$$R = OpFunctionPointerCallINTEL %same OPERANDS \
            }; \
        } \
    }; \
    [ForceInline] public Name<TYPES> addressOf<TYPES>(functype(PARAMETER_TYPES) -> R function) { \
        VKFP_ADDRESS; \
        return Name<TYPES>(address); \
    } \
    [ForceInline] public void chooseValue<TYPES>(functype(PARAMETER_TYPES) -> R function, uint number) { \
        VKFP_ADDRESS; \
        VKFP_MARKER(11u, $number $address); \
    } \
    [ForceInline] public void exportAs<TYPES>(functype(PARAMETER_TYPES) -> R function, String name) { \
        VKFP_ADDRESS; \
        VKFP_MARKER(12u, $name $address); \
    }
#define VKFP_ADDRESS let address = spirv_asm { VKFP_REQUIRE result:$$uint = OpConstantFunctionPointerINTEL $function }
#define VKFP_LIST(...) __VA_ARGS__

// `Fn2<R, A, B>` points to an `R f(A, B)`.
VKFP_POINTER(Fn0, R, , , )
VKFP_POINTER(Fn1, VKFP_LIST(R, A), A, A a, $a)
VKFP_POINTER(Fn2, VKFP_LIST(R, A, B), VKFP_LIST(A, B), VKFP_LIST(A a, B b), $a $b)
VKFP_POINTER(Fn3, VKFP_LIST(R, A, B, C), VKFP_LIST(A, B, C), VKFP_LIST(A a, B b, C c), $a $b $c)
VKFP_POINTER(Fn4, VKFP_LIST(R, A, B, C, D), VKFP_LIST(A, B, C, D), VKFP_LIST(A a, B b, C c, D d), $a $b $c $d)
VKFP_POINTER(
    Fn5, VKFP_LIST(R, A, B, C, D, E), VKFP_LIST(A, B, C, D, E), VKFP_LIST(A a, B b, C c, D d, E e), $a $b $c $d $e)

[ForceInline] public bool operator==<F : IFunctionPointer>(F left, F right) { return left.value == right.value; }
[ForceInline] public bool operator!=<F : IFunctionPointer>(F left, F right) { return left.value != right.value; }

/// Declares the stack, as calls in progress or as bytes per invocation. Call one of them once, with a constant.
[ForceInline] public void declareMaxDepth(uint calls) { VKFP_MARKER(9u, $calls); }
[ForceInline] public void declareStackSize(uint bytes) { VKFP_MARKER(10u, $bytes); }

/// The pointer to a function that another module of the pipeline exports.
[ForceInline] public F importAs<F : IFunctionPointer>(String name) { VKFP_MARKER(13u, $name); return F(marked); }
