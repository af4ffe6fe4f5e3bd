//! The settings, and the weaker devices that they play.

use ash::vk;
use vkfp_api::ShaderFaultKind;
use vkfp_host::{Gpu, Options, Stage};
use vkfp_suite::{Driver, on, open, run_words};

use crate::work::{RESULTS, Work, shader, stage};

fn deep(gpu: &Gpu) -> Stage {
    Stage::compute(&gpu.module(&shader("deep.comp")).unwrap())
}

#[test]
fn a_value_that_makes_no_sense_is_named() {
    on(&[Driver::Lavapipe], |_| {
        let cases = [
            ("max_depth", "-1"),
            ("stack_size", "4k"),
            ("backend", "metal"),
            ("force", "perhaps"),
            ("max_stack_size", "4000000000"),
            ("uniform_calls_only", "2"),
            ("profile", "fast"),
            ("recursion", "deep"),
            ("dispatch", "table"),
        ];
        let refusal = |options: Options| Gpu::open(&options).err().expect("the setting was accepted").to_string();
        for (name, value) in cases {
            let message = refusal(Options::default().setting(name, value));
            assert!(message.contains(name) && message.contains(value), "{message}");
        }
        assert!(refusal(Options::default().setting("max_dept", 1)).contains("`max_dept`"));
        assert!(refusal(Options::default().setting("max_depth", 1).setting("stack_size", 8)).contains("only one"));
    });
}

#[test]
fn the_pipeline_beats_the_shader_which_beats_the_setting() {
    on(&[Driver::Lavapipe], |_| {
        let work = Work::new(&open(Options::default().setting("max_depth", " 100\r\n")));
        let size = |stage: Stage| work.gpu.compute(&stage, &work.bindings).unwrap().stack_size().unwrap();
        let (declared, undeclared) = (stage(&work.gpu, "comp"), deep(&work.gpu));
        assert_eq!(size(undeclared.clone()), size(undeclared.max_depth(100)));
        assert_eq!(size(declared.clone()), size(declared.clone().max_depth(16)));
        assert!(size(declared.clone()) < size(declared.max_depth(100)));
        assert_eq!(work.gpu.take_messages(), []);

        let unset = open(Options::default());
        assert_eq!(run_words(&unset, &deep(&unset), &[1; 8]).unwrap(), [30; 8]);
        let messages = unset.take_messages();
        assert!(
            matches!(&messages[..], [only] if !only.is_error && only.text.contains("VKFP_MAX_DEPTH")),
            "{messages:?}"
        );
    });
}

#[test]
fn a_device_with_little_or_no_stack() {
    on(&[Driver::Lavapipe], |_| {
        for most in [0, 64] {
            let gpu = open(Options { fault_query: true, ..Options::default().setting("max_stack_size", most) });
            assert_eq!(gpu.info().function_pointers.unwrap().properties.max_stack_size, most);
            let refusal = run_words(&gpu, &deep(&gpu).stack_size(most + 4), &[0; 8]).unwrap_err();
            assert!(refusal.to_string().contains("maxStackSize"), "{refusal}");
            assert_eq!(run_words(&gpu, &deep(&gpu).stack_size(most), &[0; 8]).unwrap(), [1; 8]);
            run_words(&gpu, &deep(&gpu).stack_size(most), &[1000; 8]).unwrap();
            assert_eq!(gpu.take_fault().unwrap().unwrap().0, ShaderFaultKind::STACK_OVERFLOW);
        }
    });
}

#[test]
fn a_device_with_uniform_calls_only() {
    on(&[Driver::Lavapipe], |_| {
        let gpu = open(Options { fault_query: true, ..Options::default().setting("uniform_calls_only", true) });
        assert_eq!(gpu.info().function_pointers.unwrap().features.non_uniform_function_pointer_calls, vk::FALSE);
        let run = |inputs| run_words(&gpu, &stage(&gpu, "comp"), &[inputs, [0; 8]].concat()).unwrap().split_off(8);
        assert_eq!(run([1, 3, 5, 7, 9, 11, 13, 15]), [1, 2, 5, 13, 34, 89, 233, 610]);
        assert_eq!(gpu.take_fault().unwrap(), None);
        run([1, 4, 1, 1, 1, 1, 1, 1]);
        assert_eq!(gpu.take_fault().unwrap().unwrap().0, ShaderFaultKind::NON_UNIFORM_CALL);
    });
}

#[test]
fn native_fails_where_it_cannot_apply_and_auto_says_why() {
    on(&[Driver::Lavapipe], |_| {
        let work = Work::new(&open(Options::default().setting("backend", "native")));
        assert!(work.gpu.info().function_pointers.unwrap().properties.supported_stages.is_empty());
        let refusal = work.gpu.compute(&stage(&work.gpu, "comp"), &work.bindings).err().unwrap();
        assert!(refusal.to_string().contains("no native code"), "{refusal}");
        let plain = Stage::compute(&work.gpu.module(&shader("plain.comp")).unwrap());
        assert_eq!(run_words(&work.gpu, &plain, &[4]).unwrap(), [5]);

        let work = Work::new(&open(Options::default().setting("backend", "auto")));
        assert_eq!(work.dispatch(&work.compute()).unwrap(), RESULTS);
        let messages = work.gpu.take_messages();
        assert!(matches!(&messages[..], [only] if only.text.contains("falling back to spirv: ")), "{messages:?}");
    });
}
