//! Sorts tasks into waves. Each takes the ready tasks in id order, and defers one that conflicts with an earlier pick.
//!
//! A task locks the nodes of the folder tree that it touches, as a database does: the path itself, and with a weaker
//! lock, each folder above it. A deferred task queues for the lock that it lacked, so no wave looks at all that wait.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, HashMap};

use serde::Serialize;
use ues_lang::words::fold;

use super::Task;

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Deferral {
    pub task: String,
    pub conflicts_with: String,
    pub reason: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Lock {
    Write,
    Read,
    WriteBelow,
    ReadBelow,
}

impl Lock {
    fn rivals(self) -> &'static [Self] {
        match self {
            Self::Write => &[Self::Write, Self::Read, Self::WriteBelow, Self::ReadBelow],
            Self::Read => &[Self::Write, Self::WriteBelow],
            Self::WriteBelow => &[Self::Write, Self::Read],
            Self::ReadBelow => &[Self::Write],
        }
    }
}

/// A lock on a node. The root is node 0.
type Claim = (usize, Lock);

#[derive(Default)]
struct Folders {
    nodes: HashMap<(usize, String), usize>,
    /// For each node after the root, its parent and its name.
    names: Vec<(usize, String)>,
}

impl Folders {
    fn claims(&mut self, task: &Task) -> Vec<Claim> {
        let writes = task.scope.writes.iter().map(|it| (it, Lock::Write, Lock::WriteBelow));
        let mut claims = Vec::from_iter(task.scope.is_undeclared().then_some((0, Lock::Write)));
        for (pattern, own, above) in writes.chain(task.scope.reads.iter().map(|it| (it, Lock::Read, Lock::ReadBelow))) {
            let mut node = 0;
            for part in pattern.fixed_parts() {
                claims.push((node, above));
                // Two spellings of a name may be one file.
                node = *self.nodes.entry((node, fold(part))).or_insert_with(|| {
                    self.names.push((node, part.into()));
                    self.names.len()
                });
            }
            claims.push((node, own));
        }
        claims.sort_unstable();
        claims.dedup();
        claims
    }

    fn path(&self, node: usize) -> String {
        let upwards = std::iter::successors(Some(node), |node| Some(self.names.get(node.checked_sub(1)?)?.0));
        let mut parts: Vec<&str> =
            upwards.filter_map(|node| Some(self.names[node.checked_sub(1)?].1.as_str())).collect();
        parts.reverse();
        parts.join("/")
    }
}

/// Positions in `tasks`, wave by wave, and why each task that had to wait first did. Tasks in a cycle are left out.
pub fn schedule(tasks: &[Task], minds_files: bool) -> (Vec<Vec<usize>>, Vec<Deferral>) {
    let mut folders = Folders::default();
    let claims: Vec<Vec<Claim>> =
        tasks.iter().map(|it| if minds_files { folders.claims(it) } else { Vec::new() }).collect();
    let mut waits_for: Vec<usize> = tasks.iter().map(|task| task.depends_on.len()).collect();
    let mut dependents = vec![Vec::new(); tasks.len()];
    tasks.iter().enumerate().for_each(|(at, task)| task.depends_on.iter().for_each(|on| dependents[*on].push(at)));

    // A candidate is its id, its position, and the queue that it came from.
    let candidate = |at: usize, queue: Option<Claim>| Reverse((tasks[at].id.as_str(), at, queue));
    let mut candidates: BinaryHeap<_> =
        (0..tasks.len()).filter(|at| waits_for[*at] == 0).map(|at| candidate(at, None)).collect();
    let mut queues: BTreeMap<Claim, BinaryHeap<_>> = BTreeMap::new();
    let (mut waves, mut deferrals, mut has_waited) = (Vec::new(), Vec::new(), vec![false; tasks.len()]);
    while !candidates.is_empty() {
        let (mut wave, mut held) = (Vec::new(), HashMap::<Claim, usize>::new());
        while let Some(Reverse((id, at, queue))) = candidates.pop() {
            let rival = |held: &HashMap<Claim, usize>, (node, lock): Claim| {
                lock.rivals().iter().find_map(|rival| Some((*rival, *held.get(&(node, *rival))?)))
            };
            match claims[at].iter().find_map(|claim| Some((*claim, rival(&held, *claim)?))) {
                Some((claim, (lock, other))) => {
                    queues.entry(claim).or_default().push(candidate(at, Some(claim)));
                    let reason = match [claim.1, lock].iter().any(|it| matches!(it, Lock::Read | Lock::ReadBelow)) {
                        _ if has_waited[at] => None,
                        _ if claim.0 == 0 => Some("one of them may touch any file".into()),
                        true => Some(format!("write/read on {}", folders.path(claim.0))),
                        false => Some(format!("write/write on {}", folders.path(claim.0))),
                    };
                    has_waited[at] = true;
                    deferrals.extend(reason.map(|reason| Deferral {
                        task: id.into(),
                        conflicts_with: tasks[other].id.clone(),
                        reason,
                    }));
                }
                None => {
                    for claim in &claims[at] {
                        held.entry(*claim).or_insert(at);
                    }
                    wave.push(at);
                }
            }
            let still_open = queue.filter(|queue| rival(&held, *queue).is_none());
            candidates.extend(still_open.and_then(|queue| queues.get_mut(&queue)?.pop()));
        }
        queues.retain(|_, queue| !queue.is_empty());
        candidates.extend(queues.values_mut().filter_map(BinaryHeap::pop));
        for next in wave.iter().flat_map(|done| &dependents[*done]) {
            waits_for[*next] -= 1;
            candidates.extend((waits_for[*next] == 0).then(|| candidate(*next, None)));
        }
        waves.push(wave);
    }
    (waves, deferrals)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;
    use ues_core::RepoPath;

    use super::*;
    use crate::plan::{Pattern, Plan};

    const FILES: [&str; 6] = ["a/x.py", "a/y.rs", "a/b/z.py", "ab/x.py", "c/x.py", "top.md"];
    const WIDE: [&str; 6] = ["a", "a/b/", "a/*.py", "**/x.py", "c\\x.py", "./ab/../top.md"];

    fn plans(paths: Vec<&'static str>) -> impl Strategy<Value = Plan> {
        let files = move || prop::collection::vec(prop::sample::select(paths.clone()), 0..3);
        let task = (files(), files(), prop::collection::vec(any::<prop::sample::Index>(), 0..2));
        prop::collection::vec(task, 1..14).prop_map(|tasks| {
            let id = |at: usize| format!("T{}", at * 7 % 17);
            let tasks = tasks.iter().enumerate().map(|(at, (modify, read, earlier))| {
                let on: Vec<String> = earlier.iter().filter(|_| at > 0).map(|it| id(it.index(at))).collect();
                let files = json!({"modify": modify, "read": read});
                json!({"id": id(at), "title": "t", "acceptance": ["a"], "verification": ["v"], "dependsOn": on, "files": files})
            });
            Plan::parse(&json!({"schemaVersion": 1, "goal": "g", "tasks": tasks.collect::<Vec<_>>()}).to_string()).unwrap()
        })
    }

    /// By the files that each really matches.
    fn conflict(a: &Task, b: &Task) -> bool {
        let covers = |patterns: &[Pattern], file: &str| patterns.iter().any(|it| it.covers(&RepoPath::new(file)));
        let disturbs = |a: &Task, b: &Task| {
            FILES
                .iter()
                .any(|it| covers(&a.scope.writes, it) && (covers(&b.scope.writes, it) || covers(&b.scope.reads, it)))
        };
        a.scope.is_undeclared() || b.scope.is_undeclared() || disturbs(a, b) || disturbs(b, a)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..ProptestConfig::with_cases(200) })]

        #[test]
        fn no_wave_holds_conflicting_tasks_or_one_before_its_dependencies(plan in plans([FILES, WIDE].concat())) {
            let mut done = Vec::new();
            for wave in schedule(&plan.tasks, true).0 {
                for (n, at) in wave.iter().enumerate() {
                    prop_assert!(plan.tasks[*at].depends_on.iter().all(|on| done.contains(on)) && !done.contains(at));
                    prop_assert!(wave[..n].iter().all(|other| !conflict(&plan.tasks[*at], &plan.tasks[*other])));
                }
                done.extend(wave);
            }
            prop_assert_eq!(done.len(), plan.tasks.len());
        }

        #[test]
        fn the_queues_pick_what_looking_at_every_task_would(plan in plans(FILES.into())) {
            let (tasks, mut waves) = (&plan.tasks, Vec::<Vec<usize>>::new());
            let mut left: Vec<usize> = (0..tasks.len()).collect();
            left.sort_by_key(|at| &tasks[*at].id);
            while !left.is_empty() {
                let mut wave: Vec<usize> = Vec::new();
                for at in left.iter().filter(|at| tasks[**at].depends_on.iter().all(|on| !left.contains(on))) {
                    wave.extend(wave.iter().all(|other| !conflict(&tasks[*at], &tasks[*other])).then_some(at));
                }
                left.retain(|at| !wave.contains(at));
                waves.push(wave);
            }
            prop_assert_eq!(schedule(tasks, true).0, waves);
        }
    }
}
