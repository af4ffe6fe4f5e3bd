//! The layer answers what is not a module with an error result, and the driver never sees it.

use vkfp_suite::host::Options;
use vkfp_suite::{Driver, Source, on, open};

#[test]
fn empty_cut_and_foreign_code_is_refused() {
    let whole = Source::file("cases/typed.spvasm").compile();
    on(&Driver::CPU, |_| {
        let gpu = open(Options::default());
        gpu.module(&whole).unwrap();
        for words in (0..whole.len()).map(|length| &whole[..length]).chain([&[0x464c_457f; 40][..]]) {
            let error = gpu.module(words).err().unwrap_or_else(|| panic!("{} words are taken", words.len()));
            assert!(
                matches!(&error, vkfp_suite::host::Error::Vulkan { messages, .. } if !messages.is_empty()),
                "{error}"
            );
        }
    });
}
