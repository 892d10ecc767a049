//! Write a UES component: implement the `Guest` of its kind's module, and name it in [`export!`].
//!
//! `ues component new` copies this crate into a project, beside the contract that it is generated from.

mod host {
    wit_bindgen::generate!({ world: "host", path: "../../wit/2.0.0" });
}

pub use host::ues::component::{access, environment, http, log, model, programs, tree, workspace};

/// Each kind has bindings of its own, so that a component exports only its own world.
macro_rules! kinds {
    ($($module:ident $world:literal $interface:ident $name:literal $export:ident,)*) => {$(
        #[doc = concat!("The types of a `", $world, "`.")]
        pub mod $module {
            wit_bindgen::generate!({
                world: $world,
                path: "../../wit/2.0.0",
                pub_export_macro: true,
                export_macro_name: $name,
                additional_derives: [PartialEq],
                with: {
                    "ues:component/access@2.0.0": crate::host::ues::component::access,
                    "ues:component/settings@2.0.0": crate::host::ues::component::settings,
                    "ues:component/tree@2.0.0": crate::host::ues::component::tree,
                    "ues:component/crash@2.0.0": crate::host::ues::component::crash,
                    "ues:component/log@2.0.0": crate::host::ues::component::log,
                    "ues:component/workspace@2.0.0": crate::host::ues::component::workspace,
                    "ues:component/environment@2.0.0": crate::host::ues::component::environment,
                    "ues:component/programs@2.0.0": crate::host::ues::component::programs,
                    "ues:component/http@2.0.0": crate::host::ues::component::http,
                    "ues:component/model@2.0.0": crate::host::ues::component::model,
                },
            });
            pub use self::exports::ues::component::$interface::*;
            #[doc(hidden)]
            pub use self::$export as export;
        }
    )*};
}

kinds! {
    gate "gate" review "export_gate" export_gate,
    test_runner "test-runner" runner "export_test_runner" export_test_runner,
    proposer "proposer" repair "export_proposer" export_proposer,
    task_policy "task-policy" policy "export_task_policy" export_task_policy,
    compactor "compactor" compaction "export_compactor" export_compactor,
    capability_provider "capability-provider" provider "export_capability_provider" export_capability_provider,
    skill_compiler "skill-compiler" skills "export_skill_compiler" export_skill_compiler,
}

/// The values that a config gives to the `[settings]` of the manifest. Each is empty, zero or false without one.
pub mod settings {
    use crate::host::ues::component::settings::{Value, get};

    pub fn text(name: &str) -> String {
        if let Some(Value::Text(text)) = get(name) { text } else { String::new() }
    }

    pub fn number(name: &str) -> i64 {
        if let Some(Value::Number(number)) = get(name) { number } else { 0 }
    }

    pub fn flag(name: &str) -> bool {
        matches!(get(name), Some(Value::Flag(true)))
    }

    pub fn texts(name: &str) -> Vec<String> {
        if let Some(Value::Texts(texts)) = get(name) { texts } else { Vec::new() }
    }
}

impl gate::Finding {
    /// About a file as a whole, or one of its lines.
    pub fn at(path: &str, line: Option<u32>, effect: gate::Effect, message: impl Into<String>) -> Self {
        Self { effect, message: message.into(), path: Some(path.into()), line }
    }
}

impl proposer::Candidate {
    /// Puts `text` in the place of one node.
    pub fn replacing((suspect, node): (usize, usize), text: impl Into<String>, label: &str, odds: f32) -> Self {
        let replacement = proposer::Replacement { suspect: suspect as u32, node: node as u32, text: text.into() };
        Self { edits: vec![proposer::Edit::Replace(replacement)], label: label.into(), odds }
    }
}

#[doc(hidden)]
pub extern "C" fn explain_panics() {
    std::panic::set_hook(Box::new(|panic| host::ues::component::crash::explain(&panic.to_string())));
}

/// Makes a type the component, as in `export!(gate, MyGate)`. The user is then shown the message of a panic.
#[macro_export]
macro_rules! export {
    ($kind:ident, $guest:ident) => {
        #[cfg(target_arch = "wasm32")]
        const _: () = {
    $crate::$kind::export!($guest with_types_in $crate::$kind);

            // The linker runs what is in this section before the first call.
            #[used]
            #[unsafe(link_section = ".init_array")]
            static START: extern "C" fn() = $crate::explain_panics;
        };
    };
}
