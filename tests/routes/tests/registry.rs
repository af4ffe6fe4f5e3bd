//! The registry fragment, the C header, the Rust bindings and the proposal agree.
//!
//! The fragment and the bindings are turned into assertions, which the C compiler checks against the header.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::mem::offset_of;

use ash::vk::TaggedStructure;
use roxmltree::{Document, Node};
use vkfp_api as api;
use vkfp_suite::xtask::{c, process};
use vkfp_suite::{scratch, workspace};

const FRAGMENT: &str = include_str!("../../../api/registry/vk_vkfp.xml");

fn assert_in_c(declarations: &str, conditions: &[String]) {
    let mut text = format!("#include <stddef.h>\n#include <vulkan/vulkan_vkfp.h>\n{declarations}");
    conditions.iter().for_each(|condition| writeln!(text, "_Static_assert({condition}, {condition:?});").unwrap());
    let path = scratch().join("agreement.c");
    std::fs::write(&path, text).unwrap();
    process::output(c::compiler().unwrap().arg("-fsyntax-only").arg(path)).unwrap_or_else(|error| panic!("{error:#}"));
}

fn tagged<'a>(node: Node<'a, 'a>, tag: &'static str) -> impl Iterator<Item = Node<'a, 'a>> {
    node.descendants().filter(move |node| node.has_tag_name(tag))
}

/// A member or a parameter as C writes it.
fn declaration(node: Node<'_, '_>) -> String {
    node.descendants().filter(Node::is_text).filter_map(|node| node.text()).collect()
}

fn name<'a>(node: Node<'a, 'a>) -> &'a str {
    node.attribute("name").or_else(|| tagged(node, "name").next()?.text()).unwrap()
}

fn structures<'a>(registry: Node<'a, 'a>) -> impl Iterator<Item = Node<'a, 'a>> {
    tagged(registry, "type").filter(|node| node.attribute("category") == Some("struct"))
}

fn our_names(text: &str) -> BTreeSet<&str> {
    let words =
        text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').map(|word| word.trim_start_matches("PFN_"));
    words.filter(|word| word.len() > 4 && word.ends_with("VKFP") && !word.ends_with("_MAX_ENUM_VKFP")).collect()
}

#[test]
fn the_header_has_what_the_fragment_has() {
    assert_eq!(our_names(api::C_HEADER), our_names(FRAGMENT));
    let document = Document::parse(FRAGMENT).unwrap();
    let registry = document.root();
    let (mut declarations, mut conditions) = (String::new(), Vec::new());
    for structure in structures(registry) {
        let members: String = tagged(structure, "member").map(|member| declaration(member) + ";").collect();
        let structure_name = name(structure);
        writeln!(declarations, "struct Xml{structure_name} {{ {members} }} xml{structure_name};").unwrap();
        conditions.push(format!("sizeof({structure_name}) == sizeof xml{structure_name}"));
        for member in tagged(structure, "member").map(name) {
            let types =
                format!("__typeof__((({structure_name}*)0)->{member}), __typeof__(xml{structure_name}.{member})");
            conditions.push(format!("__builtin_types_compatible_p({types})"));
            conditions.push(format!(
                "offsetof({structure_name}, {member}) == offsetof(struct Xml{structure_name}, {member})"
            ));
        }
    }
    for command in tagged(registry, "command").filter(Node::has_children) {
        let parameters = Vec::from_iter(tagged(command, "param").map(declaration)).join(", ");
        conditions.push(format!("__builtin_types_compatible_p(PFN_{}, VkResult (*)({parameters}))", name(command)));
    }
    let number: u32 = tagged(registry, "extension").next().unwrap().attribute("number").unwrap().parse().unwrap();
    for constant in tagged(registry, "enum") {
        if let Some(offset) = constant.attribute("offset") {
            conditions.push(format!("{} == 1000000000 + 1000 * ({number} - 1) + {offset}", name(constant)));
        } else if let Some(value) = constant.attribute("value").filter(|value| !value.starts_with('"')) {
            conditions.push(format!("{} == {value}", name(constant)));
        }
    }
    assert_in_c(&declarations, &conditions);
    let extension = format!("\"{}\"", api::EXTENSION_NAME.to_str().unwrap());
    assert!(api::C_HEADER.contains(&extension) && FRAGMENT.contains(&extension));
}

fn camel_case(snake: &str) -> String {
    let mut words = snake.split('_');
    let first = words.next().unwrap().to_owned();
    words.fold(first, |all, word| all + &word[..1].to_uppercase() + &word[1..])
}

#[test]
fn the_bindings_have_what_the_fragment_has() {
    let document = Document::parse(FRAGMENT).unwrap();
    let mut in_fragment = structures(document.root());
    let mut conditions = vec![format!("VK_VKFP_FUNCTION_POINTERS_SPEC_VERSION == {}", api::SPEC_VERSION)];
    macro_rules! compare {
        ($($rust:ident { $($field:ident),* })*) => {$({
            let (structure, c_name) = (in_fragment.next().unwrap(), concat!("Vk", stringify!($rust), "VKFP"));
            // This pattern does not compile if the list lacks a field.
            let api::$rust { s_type: _, p_next: _, $($field,)* _marker } = api::$rust::default();
            let fields = [$((camel_case(stringify!($field)), offset_of!(api::$rust, $field), size_of_val(&$field))),*];
            assert_eq!((name(structure), tagged(structure, "member").count()), (c_name, 2 + fields.len()));
            let s_type = tagged(structure, "member").next().unwrap().attribute("values").unwrap();
            conditions.push(format!("{s_type} == {}", api::$rust::STRUCTURE_TYPE.as_raw()));
            conditions.push(format!("sizeof({c_name}) == {}", size_of::<api::$rust>()));
            for (field, offset, size) in fields {
                conditions.push(format!("offsetof({c_name}, {field}) == {offset} && sizeof (({c_name}*)0)->{field} == {size}"));
            }
        })*};
    }
    compare! {
        PhysicalDeviceFunctionPointersFeatures { function_pointers, non_uniform_function_pointer_calls, fault_query }
        PhysicalDeviceFunctionPointersProperties {
            max_stack_size, return_address_size, non_uniform_function_pointer_call_native, supported_stages, image_access,
            shader_objects
        }
        PipelineShaderStageFunctionPointersCreateInfo { stack_unit, stack_amount, library_count, p_libraries }
        FunctionPointerInfo { module, library_count, p_libraries, p_name }
        ShaderStackInfo { object_type, object_handle, stages }
        ShaderStackFrameProperties { stage, size, function_name, description }
        ShaderFaultInfo { kind, description }
    }
    assert!(in_fragment.next().is_none());

    macro_rules! values {
        ($prefix:literal, $rust:ident: $($value:ident),*) => {
            let values = [$(format!("VK_{}_{}_VKFP == {}", $prefix, stringify!($value), api::$rust::$value.0)),*];
            assert_eq!(FRAGMENT.matches(concat!("\"VK_", $prefix, "_")).count(), values.len());
            conditions.extend(values);
        };
    }
    values!("STACK_UNIT", StackUnit: UNDECLARED, DEPTH, BYTES);
    values!("SHADER_FAULT_KIND", ShaderFaultKind:
        NONE, STACK_OVERFLOW, NULL_CALL, WRONG_SIGNATURE, LOOP_CUT_SHORT, NON_UNIFORM_CALL);
    assert_in_c("", &conditions);
}

#[test]
fn the_proposal_quotes_the_header() {
    let proposal = std::fs::read_to_string(workspace().join("docs/proposal.md")).unwrap();
    let unknown = Vec::from_iter(our_names(&proposal).difference(&our_names(FRAGMENT)).copied());
    assert_eq!(unknown, [""; 0]);
    let quoted = Vec::from_iter(proposal.split("typedef struct").skip(1).map(|rest| rest.split_once('}').unwrap().0));
    assert!(!quoted.is_empty());
    quoted.into_iter().for_each(|structure| assert!(api::C_HEADER.contains(structure), "{structure}"));
}
