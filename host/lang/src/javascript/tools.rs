//! Node's test runners. One preloaded file follows them all.

use crate::Language;
use crate::runners::{Harness, Set, Tool};

const KEEP_OUR_OPTIONS: &str = r#"case ${NODE_OPTIONS-} in *node-tests.cjs*) ;; *) export NODE_OPTIONS="${NODE_OPTIONS-} --require \"$UES_SHIMS/node-tests.cjs\"" ;; esac"#;

const NODE: Tool = Tool { runs: Language::is_node, selects: true, ..Tool::PLAIN };

pub const ALL: &[Tool] = &[
    Tool {
        calls: &["node --test", "tsx --test"],
        traces: true,
        harness: Some(Harness::NodeTest),
        shims: &[
            ("node-tests.cjs", include_str!("../../shims/node-tests.cjs")),
            ("node-reporter.mjs", include_str!("../../shims/node-reporter.mjs")),
            ("node-trace.cjs", include_str!("../../shims/node-trace.cjs")),
            ("jest-filter.cjs", include_str!("../../shims/jest-filter.cjs")),
        ],
        variables: |place| {
            let preloaded = ["node-tests.cjs"].into_iter().chain(place.traces.then_some("node-trace.cjs"));
            let require =
                |name| format!(" --require {}", serde_json::Value::from(place.shims.join(name).to_string_lossy()));
            vec![Set::Adding("NODE_OPTIONS", preloaded.map(require).collect())]
        },
        wrappers: &[("node", KEEP_OUR_OPTIONS)],
        ..NODE
    },
    Tool { calls: &["jest", "jest.js", "react-scripts test"], harness: Some(Harness::Globals), ..NODE },
    Tool { calls: &["vitest"], harness: Some(Harness::Vitest), ..NODE },
    Tool { calls: &["mocha", "_mocha"], traces: true, harness: Some(Harness::Globals), ..NODE },
    Tool { calls: &["tape", "tap"], selects: false, traces: true, ..NODE },
    Tool { calls: &["ava"], selects: false, ..NODE },
];
