//! Takes a plan from a weak architect's reply, mending what has only one sensible reading.

use serde_json::{Map, Value, json};
use ues_core::RepoPath;

use super::{Plan, validate};

const MARKER: &str = "UES_PLAN_JSON";
/// Limit: Plans | Tasks in a model's plan | {} | The plan is not used
const MAX_TASKS: usize = 12;

/// The field of `object` by any of `names`, which are in lower case without separators.
fn field<'a>(object: &'a Value, names: &str) -> &'a Value {
    let plain = |name: &str| name.to_lowercase().replace(['_', '-', ' '], "");
    let named = |wanted: &str| object.as_object()?.iter().find(|(name, _)| plain(name) == wanted);
    names.split(' ').find_map(named).map_or(&Value::Null, |(_, value)| value)
}

fn items(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        Value::Null => &[],
        one => std::slice::from_ref(one),
    }
}

fn text(value: &Value) -> Option<String> {
    let text = value.as_str().map(|text| text.trim().to_owned()).or(value.as_u64().map(|number| number.to_string()));
    text.filter(|text| !text.is_empty())
}

fn texts(value: &Value) -> Vec<String> {
    items(value).iter().filter_map(text).collect()
}

/// `1`, `task 1` and `T1` are one task.
fn id(written: &str) -> String {
    let number = written.to_lowercase().trim_start_matches(|c: char| "taskep -_#".contains(c)).parse::<u32>();
    number.map_or_else(|_| written.replace(' ', "-"), |number| format!("T{number}"))
}

fn files(task: &Value, focus: &RepoPath) -> Value {
    let given = field(task, "files file scope paths");
    let kinds = [
        ("create", "create created new add"),
        ("modify", "modify modified edit update change write writes"),
        ("test", "test tests"),
        ("delete", "delete remove"),
        ("read", "read reads"),
    ];
    let paths = |value: &Value| -> Value {
        let paths = items(value).iter().filter_map(|it| text(it).or_else(|| text(field(it, "path file name"))));
        paths.map(|path| if path.starts_with('/') { path } else { focus.join(&path).as_str().into() }).collect()
    };
    match given {
        Value::Object(_) => Map::from_iter(kinds.map(|(kind, names)| (kind.into(), paths(field(given, names))))).into(),
        _ => paths(given),
    }
}

fn task((at, given): (usize, &Value), focus: &RepoPath) -> Value {
    let summary = text(field(given, "summary description details detail instructions"));
    let title = text(field(given, "title name task step action")).or(summary.clone()).or_else(|| text(given));
    let or = |names: &str, default: Option<String>| {
        Some(texts(field(given, names))).filter(|it| !it.is_empty()).unwrap_or(default.into_iter().collect())
    };
    let command = |it: &Value| {
        let line = text(it).or_else(|| text(field(it, "command cmd run")))?;
        Some(json!({"command": line, "args": texts(field(it, "args arguments"))}))
    };
    let commands = items(field(given, "verificationcommands verificationcommand commands command testcommand"));
    let risk = text(field(given, "risk"))
        .map(|it| it.to_lowercase())
        .filter(|it| ["low", "high", "critical"].contains(&it.as_str()));
    let mut depends_on = texts(field(given, "dependson dependencies depends deps after requires"));
    depends_on.retain(|it| !it.eq_ignore_ascii_case("none"));
    json!({
        "id": text(field(given, "id taskid")).map_or(format!("T{}", at + 1), |it| id(&it)),
        "title": title,
        "summary": summary,
        "dependsOn": depends_on.iter().map(|it| id(it)).collect::<Vec<_>>(),
        "files": files(given, focus),
        "acceptance": or("acceptance acceptancecriteria criteria done", title.clone()),
        "verification": or("verification verify checks", Some("The project's checks pass".into())),
        "verificationCommands": commands.iter().filter_map(command).collect::<Vec<_>>(),
        "risk": risk.unwrap_or("medium".into()),
        "deterministic": field(given, "deterministic").as_bool(),
    })
}

/// The first stretch between brackets that reads as a list of tasks, with comments, trailing commas or bare keys.
fn tasks(reply: &str) -> Option<Vec<Value>> {
    let reply = reply.rsplit(MARKER).next()?;
    reply.match_indices(['{', '[']).take(8).find_map(|(start, _)| {
        reply.rmatch_indices(['}', ']']).take(8).filter(|(end, _)| *end > start).find_map(|(end, _)| {
            let value: Value = jsonc_parser::parse_to_serde_value(&reply[start..=end], &Default::default()).ok()?;
            let inner = [
                &value,
                field(&value, "tasks steps"),
                field(&value, "plan"),
                field(field(&value, "plan"), "tasks steps"),
            ];
            inner
                .into_iter()
                .find_map(Value::as_array)
                .filter(|tasks| tasks.first().is_some_and(Value::is_object))
                .cloned()
        })
    })
}

/// The goal stays the user's own words, and paths are taken from `focus`, where the architect worked.
pub fn from_reply(reply: &str, goal: &str, focus: &RepoPath) -> Result<Plan, Vec<String>> {
    let tasks = tasks(reply).ok_or_else(|| vec![format!("the reply has no JSON with tasks after `{MARKER}:`")])?;
    if tasks.len() > MAX_TASKS {
        return Err(vec![format!("the plan has more than {MAX_TASKS} tasks")]);
    }
    let tasks: Vec<Value> = tasks.iter().enumerate().map(|given| task(given, focus)).collect();
    validate::plan(json!({"schemaVersion": 1, "goal": goal, "longHorizon": true, "tasks": tasks}))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fences_trailing_commas_and_near_misses_are_mended() {
        let reply = "I read [the code].\n```json\n{steps: [\n // first\n {'id': 1, \"name\": \"Add it\", \"files\": \"a.py\", \
            \"commands\": [\"pytest -k 'a b'\"],},\n {\"description\": \"Use it\", \"depends_on\": [\"task 1\"], \"Risk\": \"HIGH\", \
            \"files\": {\"edit\": [{\"path\": \"b.py\"}]}},],}\n```\nThat is all [I think].";
        let plan = from_reply(reply, "the goal", &RepoPath::new("web")).unwrap();
        let [first, second] = &plan.tasks[..] else { panic!("{plan:?}") };
        assert_eq!((first.id.as_str(), first.scope.writes[0].as_str()), ("T1", "web/a.py"));
        assert_eq!(first.commands, [["pytest", "-k", "a b"]]);
        assert_eq!(
            (second.title.as_str(), &second.depends_on[..], second.risk),
            ("Use it", &[0][..], crate::plan::Risk::High)
        );
    }

    #[test]
    fn prose_and_escaping_paths_are_not() {
        let errors = |reply| from_reply(reply, "goal", &RepoPath::default()).unwrap_err().concat();
        assert!(errors("1. Fix a[0].\n2. Test it.").contains("no JSON"));
        assert!(errors(r#"UES_PLAN_JSON: [{"title": "x", "files": ["../y"]}]"#).contains("task T1: files"));
    }
}
