//! Plans for the library project.

use serde_json::{Value, json};

use super::{Project, write};

pub fn task(id: &str, files: &[&str], depends_on: &[&str]) -> Value {
    json!({
        "id": id, "title": format!("Do part {id}"), "summary": "As the goal says.", "dependsOn": depends_on,
        "files": {"modify": files}, "acceptance": ["It works"], "verification": ["The tests pass"],
    })
}

pub fn with(mut task: Value, field: &str, value: Value) -> Value {
    task[field] = value;
    task
}

pub fn checked_by(task: Value, line: &str) -> Value {
    with(task, "verificationCommands", json!([{"command": line}]))
}

pub fn plan(goal: &str, tasks: &[Value]) -> Value {
    json!({"schemaVersion": 1, "goal": goal, "tasks": tasks})
}

impl Project {
    /// Writes a plan outside the repository, and returns its path.
    pub fn plan_file(&self, plan: &Value) -> String {
        let file = self.home.join("PLAN.json");
        write(&file, &plan.to_string());
        file.to_str().unwrap().into()
    }

    /// Gives the work item `fees` a PASS at a gate, and returns the flag that shows it.
    pub fn gate(&self, gate: &str) -> String {
        let file = self.home.join(format!("{gate}.json"));
        self.ok(&["work", "gate-receipt", "fees", gate, "--evidence", "read it", "--out", file.to_str().unwrap()]);
        format!("--receipt-file={}", file.display())
    }

    /// Makes the work item `fees`, with an approved plan.
    pub fn planned(self, goal: &str, tasks: &[Value]) -> Self {
        self.ok(&["work", "init", "fees", "--goal", goal]);
        self.ok(&["work", "plan", "fees", &self.plan_file(&plan(goal, tasks))]);
        self.ok(&["work", "approve-plan", "fees", "--evidence", "read it", &self.gate("plan")]);
        self
    }

    pub fn work_state(&self, slug: &str) -> Value {
        serde_json::from_str(&self.read(&format!(".ues-work/{slug}/STATE.json"))).unwrap()
    }
}
