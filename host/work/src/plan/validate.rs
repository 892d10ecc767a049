//! Reads a plan strictly. Each error names its task and its field.

use std::collections::HashMap;

use serde_json::Value;
use ues_core::Digest;
use ues_core::text::clip;

use super::{MAX_TASKS, Pattern, Plan, Risk, Scope, Task};

/// Limit: Plans | A task's id | {bytes} | Refused
const MAX_ID_BYTES: usize = 80;
/// Limit: Plans | Items in one list of a plan | {} | Refused
const MAX_LIST_ITEMS: usize = 1000;
const MAX_ERRORS: usize = 200;
const FILE_KINDS: [&str; 5] = ["create", "modify", "test", "delete", "read"];

struct Reader<'a> {
    /// How messages name the task.
    label: String,
    errors: &'a mut Vec<String>,
}

fn filled(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.trim().is_empty())
}

pub fn is_id(text: &str) -> bool {
    text.len() <= MAX_ID_BYTES
        && text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
        && !ues_core::is_reserved_name(text)
}

impl Reader<'_> {
    fn fault(&mut self, field: &str, what: &str) {
        self.errors.push(format!("{}: {field} {what}", self.label));
    }

    fn list<'v>(&mut self, field: &str, value: &'v Value) -> &'v [Value] {
        match value {
            Value::Array(items) if items.len() <= MAX_LIST_ITEMS => return items,
            Value::Array(_) => self.fault(field, &format!("has more than the limit of {MAX_LIST_ITEMS} items")),
            Value::Null => {}
            _ => self.fault(field, "must be an array"),
        }
        &[]
    }

    fn texts(&mut self, field: &str, value: &Value, is_required: bool) -> Vec<String> {
        if is_required && (value.is_null() || value.as_array().is_some_and(Vec::is_empty)) {
            self.fault(field, "must be a non-empty array");
        }
        let items = self.list(field, value).iter().enumerate();
        let text = |(at, item)| {
            filled(item).map(String::from).or_else(|| {
                self.fault(&format!("{field}[{at}]"), "must be a non-empty string");
                None
            })
        };
        items.filter_map(text).collect()
    }

    fn patterns(&mut self, field: &str, value: &Value) -> Vec<Pattern> {
        let paths = self.texts(field, value, false);
        let parse = |path: &String| {
            Pattern::parse(path).map_err(|why| self.fault(field, &format!("has {:?}, which {why}", clip(path, 80))))
        };
        paths.iter().flat_map(parse).collect()
    }

    fn scope(&mut self, files: &Value) -> Scope {
        let Value::Object(kinds) = files else {
            let writes = self.patterns("files", files);
            return Scope { edits_code: !writes.is_empty(), writes, ..Scope::default() };
        };
        let mut scope = Scope::default();
        for (kind, paths) in kinds.iter().filter(|(kind, _)| FILE_KINDS.contains(&kind.as_str())) {
            let patterns = self.patterns(&format!("files.{kind}"), paths);
            scope.edits_code |= !patterns.is_empty() && !matches!(kind.as_str(), "test" | "read");
            scope.products.extend(patterns.iter().filter(|_| matches!(kind.as_str(), "create" | "test")).cloned());
            if kind == "read" { &mut scope.reads } else { &mut scope.writes }.extend(patterns);
        }
        scope
    }

    fn commands(&mut self, value: &Value) -> Vec<Vec<String>> {
        let mut commands = Vec::new();
        for (at, item) in self.list("verificationCommands", value).iter().enumerate() {
            let field = format!("verificationCommands[{at}]");
            let args =
                self.list(&format!("{field}.args"), &item["args"]).iter().map(|arg| arg.as_str().map(String::from));
            match (filled(&item["command"]), args.collect::<Option<Vec<_>>>()) {
                (None, _) => self.fault(&format!("{field}.command"), "must be a non-empty string"),
                (_, None) => self.fault(&format!("{field}.args"), "must hold only strings"),
                (Some(command), Some(args))
                    if args.iter().map(String::as_str).chain([command]).any(|it| it.contains('\0')) =>
                {
                    self.fault(&field, "holds a NUL")
                }
                (Some(command), Some(args)) => commands.push(argv(command, args)),
            }
        }
        commands
    }

    fn task(&mut self, value: &Value, positions: &HashMap<&str, usize>, own: usize) -> Task {
        let mut depends_on = Vec::new();
        let named =
            value["dependsOn"].as_array().filter(|all| all.len() > MAX_LIST_ITEMS && all.iter().all(Value::is_string));
        let named = named.map(|all| all.iter().filter_map(Value::as_str).map(String::from).collect());
        for id in named.unwrap_or_else(|| self.texts("dependsOn", &value["dependsOn"], false)) {
            match positions.get(id.as_str()) {
                Some(at) if *at == own => self.fault("dependsOn", "names the task itself"),
                Some(at) => depends_on.push(*at),
                None => self.fault("dependsOn", &format!("names the unknown task {:?}", clip(&id, 80))),
            }
        }
        depends_on.sort_unstable();
        depends_on.dedup();
        let risk = match value["risk"].as_str().map(str::to_lowercase).as_deref() {
            Some("low") => Risk::Low,
            Some("high") => Risk::High,
            Some("critical") => Risk::Critical,
            other => {
                if other != Some("medium") && !value["risk"].is_null() {
                    self.fault(
                        "risk",
                        &format!("must be low, medium, high or critical, not {}", clip(&value["risk"].to_string(), 40)),
                    );
                }
                Risk::Medium
            }
        };
        let rules = [
            ("title", filled(&value["title"]).is_some(), "must be a non-empty string"),
            ("summary", value["summary"].is_null() || value["summary"].is_string(), "must be a string"),
            (
                "deterministic",
                value["deterministic"].is_null() || value["deterministic"].is_boolean(),
                "must be true or false",
            ),
        ];
        rules.iter().filter(|(_, holds, _)| !holds).for_each(|(field, _, what)| self.fault(field, what));
        let text = |field: &str| value[field].as_str().unwrap_or_default().to_owned();
        Task {
            id: text("id"),
            title: text("title"),
            summary: text("summary"),
            depends_on,
            scope: self.scope(&value["files"]),
            acceptance: self.texts("acceptance", &value["acceptance"], true),
            verification: self.texts("verification", &value["verification"], true),
            commands: self.commands(&value["verificationCommands"]),
            risk,
            deterministic: value["deterministic"].as_bool(),
            hash: Digest::of(value.to_string()),
        }
    }
}

/// People write a whole line as the command as often as they split it.
pub(crate) fn argv(command: &str, args: Vec<String>) -> Vec<String> {
    let needs_shell = command.contains(['|', '&', ';', '<', '>', '$', '*', '`', '\n', '~', '?', '[', '{', '('])
        || command.split(' ').next().is_some_and(|it| it.contains('='));
    match shlex::split(command).filter(|words| !needs_shell && !words.is_empty()) {
        _ if !args.is_empty() => [vec![command.to_owned()], args].concat(),
        Some(words) => words,
        None => ["bash", "-c", command].map(String::from).into(),
    }
}

/// Unknown keys are allowed, so one that is nearly known would be passed over without a word.
fn misspelt(task: &Value) -> impl Iterator<Item = (&String, &'static str)> {
    let known = ["summary", "dependsOn", "files", "verificationCommands", "risk", "deterministic"];
    let is_near = |key: &str, known: &str| {
        key != known && key.len() < 40 && strsim::osa_distance(&key.to_lowercase(), &known.to_lowercase()) <= 1
    };
    let keys = task.as_object().into_iter().flat_map(|fields| fields.keys());
    keys.filter_map(move |key| Some((key, known.into_iter().find(|known| is_near(key, known))?)))
}

/// The ids around one cycle, if there is any.
fn cycle(tasks: &[Task]) -> Option<String> {
    let mut is_stuck = vec![true; tasks.len()];
    super::waves::schedule(tasks, false).0.into_iter().flatten().for_each(|at| is_stuck[at] = false);
    // A task that never becomes ready waits for another such, so following them must come round.
    let (mut at, mut path, mut seen) = (is_stuck.iter().position(|stuck| *stuck)?, Vec::new(), HashMap::new());
    while !seen.contains_key(&at) {
        seen.insert(at, path.len());
        path.push(tasks[at].id.as_str());
        at = *tasks[at].depends_on.iter().find(|next| is_stuck[**next])?;
    }
    let round = format!("{} -> {}", path[seen[&at]..].join(" -> "), tasks[at].id);
    Some(format!("task {}: dependsOn forms a cycle: {}", tasks[at].id, clip(&round, 400)))
}

pub fn plan(source: Value) -> Result<Plan, Vec<String>> {
    let listed = source["tasks"].as_array().map_or(&[][..], Vec::as_slice);
    if listed.len() > MAX_TASKS {
        return Err(vec![format!("plan: tasks has {} items, more than the limit of {MAX_TASKS}", listed.len())]);
    }
    let is_newer = source["schemaVersion"].as_u64().is_some_and(|version| version > 1);
    let rules = [
        (source["schemaVersion"] == 1 || is_newer, "schemaVersion must be the number 1"),
        (!is_newer, "schemaVersion must be 1; a later version needs a newer UES"),
        (filled(&source["goal"]).is_some(), "goal must be a non-empty string"),
        (!listed.is_empty(), "tasks must be a non-empty array"),
    ];
    let mut errors: Vec<String> =
        rules.iter().filter(|(holds, _)| !holds).map(|(_, what)| format!("plan: {what}")).collect();
    let ids = || listed.iter().map(|task| task["id"].as_str().filter(|id| is_id(id)));
    let positions: HashMap<&str, usize> = ids().enumerate().filter_map(|(at, id)| Some((id?, at))).collect();
    // An id names files, and some file systems know no letter case.
    let (mut taken, mut tasks, mut warnings) = (HashMap::new(), Vec::new(), Vec::new());
    for (at, (value, id)) in listed.iter().zip(ids()).enumerate() {
        let label = id.map_or(format!("tasks[{at}]"), |id| format!("task {id}"));
        let mut reader = Reader { label, errors: &mut errors };
        match id.map(|id| taken.insert(id.to_lowercase(), at)) {
            None => {
                reader.fault("id", "must be up to 80 letters, digits and `._-`, start with a letter or a digit, and be fit for a file's name")
            }
            Some(Some(first)) => reader.fault("id", &format!("is a duplicate of that of tasks[{first}]")),
            Some(None) => {}
        }
        let task = reader.task(value, &positions, at);
        warnings.extend(task.summary.is_empty().then(|| format!("{}: has no summary", reader.label)));
        warnings
            .extend(task.scope.is_undeclared().then(|| format!("{}: has no files, so it runs alone", reader.label)));
        warnings
            .extend(misspelt(value).map(|(key, meant)| format!("{}: {key} is not read; write {meant}", reader.label)));
        tasks.push(task);
        if errors.len() >= MAX_ERRORS {
            return Err(errors);
        }
    }
    errors.extend(cycle(&tasks));
    if !errors.is_empty() {
        return Err(errors);
    }
    let is_long = source["mode"] == "long-horizon" || source["longHorizon"] == true;
    Ok(Plan {
        goal: source["goal"].as_str().unwrap_or_default().into(),
        is_strict: is_long || tasks.len() > 1 || tasks.iter().any(|task| task.risk >= Risk::High),
        hash: Digest::of(source.to_string()),
        tasks,
        warnings,
        source,
    })
}
