// Function pointers and recursion for GLSL, through VK_VKFP_function_pointers. The manual is docs/shaders.md.
//
//     FN_TYPE(Unary, uint, (Unary f, uint x));
//     FN_MAX_DEPTH(32);
//
//     FN(uint, twice, (uint x), (0u)) { return 2u * x; }
//     FN(uint, fib, (uint n), (0u)) { return n < 2u ? n : fib(n - 1u) + fib(n - 2u); }
//
//     Unary f = odd ? FN_ADDRESS(Unary, twice) : FN_ADDRESS(Unary, fib);
//     uint y = call(f, x);
#ifndef VKFP_GLSL
#define VKFP_GLSL

#extension GL_EXT_spirv_intrinsics : require
#ifdef GL_ES
#error vkfp.glsl needs token pasting, which GLSL ES lacks: use version 450 or 460
#endif

// Declares a pointer type, with `call` and `call_uniform` for it. The first parameter is the pointer itself.
// A pointer is a struct of one uint, `value`: assign it, compare it, or keep it in any memory.
#define FN_TYPE(Type, Result, parameters) \
    struct Type { uint value; }; \
    VKFP_KEEP Type vkfp_cast_##Type(const uint value) { vkfp_marker(VKFP_CAST); return Type(value); } \
    VKFP_KEEP Result call parameters { vkfp_marker(VKFP_CALL); VKFP_RETURN(Result) } \
    VKFP_KEEP Result call_uniform parameters { vkfp_marker(VKFP_CALL_UNIFORM); VKFP_RETURN(Result) } \
    Result call parameters

// Starts the definition of a function that may recurse or have its address taken. Call it like any other.
// `example` is any list of arguments that fits. It is never evaluated: glslang drops a function that nothing calls.
#define FN(Result, name, parameters, example) \
    VKFP_STUB(Result, name, parameters) \
    VKFP_KEEP Result vkfp_body_##name parameters; \
    VKFP_KEEP uint vkfp_define_##name() { \
        uint marked = vkfp_marker(VKFP_DEFINE); \
        FN_named_##name(); \
        vkfp_body_##name example; \
        return marked; \
    } \
    uint vkfp_defined_##name = vkfp_define_##name(); \
    VKFP_KEEP Result vkfp_body_##name parameters

// Declares an FN ahead of its definition. To call it, a plain prototype is enough; this also gives its address.
#define FN_DECLARE(Result, name, parameters) \
    VKFP_KEEP uint FN_named_##name(); \
    VKFP_KEEP Result name parameters

// The pointer to an FN, and the pointer to none.
#define FN_ADDRESS(Type, name) vkfp_cast_##Type(FN_named_##name())
#define FN_NULL(Type) Type(0u)

// Chooses the pointer value of an FN, so that a host can write it without a query.
#define FN_VALUE(name, number) \
    VKFP_KEEP uint vkfp_choose_##name() { \
        uint marked = vkfp_marker(VKFP_VALUE, uint(number)); \
        FN_named_##name(); \
        return marked; \
    } \
    uint vkfp_chosen_##name = vkfp_choose_##name()

// Offers an FN to other modules and to the host's queries, under a name given as a string.
#define FN_EXPORT(name, string) VKFP_LINK(VKFP_EXPORT, name, string)

// Declares a function that another module of the pipeline exports.
#define FN_IMPORT(Result, name, parameters, string) \
    VKFP_STUB(Result, name, parameters) \
    VKFP_LINK(VKFP_IMPORT, name, string)

// Declares the stack: calls in progress, or bytes per invocation. Specialization constants are allowed.
#define FN_MAX_DEPTH(calls) uint vkfp_stack = vkfp_marker(VKFP_DEPTH, uint(calls))
#define FN_STACK_SIZE(bytes) uint vkfp_stack = vkfp_marker(VKFP_BYTES, uint(bytes))

// The rest is private. A marker is a call through a reserved constant, which optimizers must leave alone.
#define VKFP_NAME         0xF9F90100u
#define VKFP_FORWARD      0xF9F90101u
#define VKFP_DEFINE       0xF9F90102u
#define VKFP_VALUE        0xF9F90103u
#define VKFP_EXPORT       0xF9F90104u
#define VKFP_IMPORT       0xF9F90105u
#define VKFP_CAST         0xF9F90106u
#define VKFP_CALL         0xF9F90107u
#define VKFP_CALL_UNIFORM 0xF9F90108u
#define VKFP_DEPTH        0xF9F90109u
#define VKFP_BYTES        0xF9F9010Au

#define VKFP_MARKER spirv_instruction(extensions = ["SPV_INTEL_function_pointers"], capabilities = [5603], id = 5601)
VKFP_MARKER uint vkfp_marker(uint what);
VKFP_MARKER uint vkfp_marker(uint what, uint operand);
VKFP_MARKER uint vkfp_string_marker(uint what, spirv_by_reference uint decorated);

// Without this attribute an optimizer inlines every function, markers included, and vkfp refuses the module.
#ifdef GL_EXT_function_control_attributes
#extension GL_EXT_function_control_attributes : require
#define VKFP_KEEP [[noinline]]
#else
#define VKFP_KEEP
#endif

// Returns anything at all. For void, this is `void; return;`.
#define VKFP_RETURN(Result) Result vkfp_result_##Result; return vkfp_result_##Result;
#define vkfp_result_void

// Callers reach the body only through this stub, so glslang sees no cycle.
#define VKFP_STUB(Result, name, parameters) \
    VKFP_KEEP uint FN_named_##name() { return vkfp_marker(VKFP_NAME); } \
    VKFP_KEEP Result name parameters { vkfp_marker(VKFP_FORWARD); FN_named_##name(); VKFP_RETURN(Result) }

// The string is a UserSemantic decoration, which outlives debug names.
#define VKFP_LINK(what, name, string) \
    spirv_decorate_string(extensions = ["SPV_GOOGLE_hlsl_functionality1"], 5635, string) uint vkfp_string_##name; \
    VKFP_KEEP uint vkfp_link_##name() { \
        uint marked = vkfp_string_marker(what, vkfp_string_##name); \
        FN_named_##name(); \
        return marked; \
    } \
    uint vkfp_linked_##name = vkfp_link_##name()

#endif
