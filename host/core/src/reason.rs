//! Why a run ended as it did. Scripts rely on the codes, so one is never renamed.

use serde::{Deserialize, Serialize};

use crate::{Problem, RepoPath};

/// What a reason does to the verdict.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Effect {
    Blocks,
    Fails,
    Withholds,
    Passes,
    Notes,
}

macro_rules! codes {
    ($($(#[$meaning:meta])* $name:ident $code:literal $effect:ident $hint:literal,)*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum Code { $($(#[$meaning])* $name,)* }

        impl Code {
            pub const ALL: &[Code] = &[$(Code::$name,)*];

            /// The stable code, its effect, and what to do next.
            pub fn parts(self) -> (&'static str, Effect, &'static str) {
                match self { $(Code::$name => ($code, Effect::$effect, $hint),)* }
            }
        }
    };
}

codes! {
    /// The named tests fail without the change, and pass with it.
    Verified "verified" Passes "review the diff and commit it",
    /// No behaviour was meant to change, and the checks pass.
    BehaviourKept "behaviour-kept" Passes "review the diff and commit it",
    /// A question was answered, and nothing was changed.
    Answered "answered" Passes "this is an answer, not a tested change",

    /// A test that the task is not about failed before the change, and still does.
    PreExisting "pre-existing-failure" Notes "give it a task of its own",
    /// A test both passed and failed on the same code, so it counts neither way.
    Flaky "flaky-test" Notes "make the test deterministic",
    /// The old version of a test fails on the new code, as the task implies.
    ExpectationChanged "expectation-changed" Notes "confirm that the new expectation is what you want",
    /// A check that the task does not need cannot run here.
    CheckUnavailable "check-unavailable" Notes "install the tool, so that later runs use it",
    /// A slow check was left out, or only a part of it was run.
    SuiteNotRun "suite-not-run" Notes "leave out --profile fast to run everything",
    /// A test command gives only its exit status, and says nothing of single tests.
    ExitStatusOnly "exit-status-only" Notes "have it print TAP, or name its JUnit files under `junit` in .ues.toml",
    /// Files that you changed during the run were left alone.
    EditsKept "edits-kept" Notes "they are not part of this run's change",
    /// The change removes lines of yours that no commit holds. They are also saved as a patch.
    UncommittedReplaced "uncommitted-work-replaced" Notes "`ues undo` brings it back",
    /// The model looped, garbled its tool calls, filled its window or met a limit. Its change is still judged.
    CutShort "cut-short" Notes "use a stronger model, or --strategy direct",
    /// A task of a plan changed nothing, and its reviewer found it done already.
    TaskUnchanged "task-unchanged" Notes "confirm that it had nothing left to do",
    /// A task of a plan changed files that the plan did not give it. They were reviewed, and added to the plan.
    PlanAmended "plan-amended" Notes "confirm that the task needed those files",
    /// A plan stopped before its end. The named tasks are done and saved.
    PartlyDone "partly-done" Notes "`ues run --resume` goes on from there",
    /// What you typed during the run reached no model that could still act on it.
    LateSteering "steering-too-late" Notes "say it again with `ues run --continue`",
    /// An answer rests on a server that was running already, and may be serving other code.
    ServerReused "server-reused" Notes "it has to be serving this tree",
    /// A new dependency was installed only in the private place where the checks ran.
    InstallNeeded "install-needed" Notes "install it in your own folder too",
    /// A gate, which is a rule that you have chosen, has a remark.
    GateNote "gate-note" Notes "it does not bear on the verdict",
    /// What the model did to ignored files, to Git's state or to your uncommitted notes is left out of the change.
    Undone "undone" Notes "name the file in the task if it is meant to change",

    /// No test ran and passed.
    NoTests "no-tests" Withholds "add a test that fails without the change, or pass --check with a command that does",
    /// The tests pass without the change too, or show only that a new name exists.
    NoProof "no-proof" Withholds "add a test that fails without the change, or pass --check with a command that does",
    /// Another fix passes the same tests, and gives another answer for some call.
    OpenQuestion "open-question" Withholds "add a test that says which, and judge it again",
    /// UES found the edit by trying many. It passes the tests, and nothing else speaks for it.
    UnconfirmedGuess "unconfirmed-guess" Withholds "look at the edit; if it is right, add a test of another case and run `ues verify`",
    /// A call crashes, hangs or returns nothing, where the old code returned a value.
    NewCrash "new-crash" Withholds "handle that input, or if the error is meant, raise it on purpose",
    /// The change was to keep behaviour, and some call now gives another result.
    BehaviourDiffers "behaviour-differs" Withholds "undo that difference, or if it is meant, add a test of it",
    /// The source seems to single out the values of a test.
    SuspectValue "suspect-value" Withholds "look at that line; a rule that is right for every input needs no value of a test",
    /// A function no longer uses one of its own variables, so it may have lost some behaviour.
    ValueDropped "value-dropped" Withholds "keep what the old code did with it, or if that is meant to go, delete it too",
    /// A test checks less or is gone. The task speaks of editing tests, but does not name this one.
    TestsEdited "tests-edited" Withholds "review those tests; to allow the edit, name them in the task, or pass --may-edit",
    /// The change given to `ues verify` edits `.ues.toml`. It was judged by the old file.
    ConfigEdited "config-edited" Withholds "review that file; to judge by the new one, commit it first, or pass --may-edit with it",
    /// Only the author's own words, such as a commit's message, allow an edit of a test or a check.
    LeaveClaimed "leave-claimed" Withholds "review that edit; to allow it, pass --may-edit with its file",
    /// A test now expects something else, and no change of the source is behind that.
    Unpinned "expectation-unpinned" Withholds "review the test yourself, since no check can show that a new expectation is right",
    /// The change keeps behaviour, and a test of the code that the task describes still fails.
    StillRed "related-test-red" Withholds "if that test is what you meant, name it in the task",
    /// A changed source file is not text, or is too large to read.
    NotAudited "not-audited" Withholds "review that file yourself",
    /// A suite times out or breaks off with and without the change, so a regression could go unseen.
    Incomplete "suite-incomplete" Withholds "raise --check-timeout, or mend the suite, or pass --check with a part that finishes",
    /// The change asks for a package or a version that the checks did not have.
    UntestedDependency "dependency-not-installed" Withholds "install it, and verify again",
    /// The task names a file that Git ignores, and it was changed.
    IgnoredChanged "ignored-file-changed" Withholds "check that file yourself, since no diff or receipt covers it",
    /// A gate, which is a rule that you have chosen, wants a person to look.
    GateWithheld "gate-withheld" Withholds "look at what the gate names",
    /// A test runner that you added reports results that the command's exit status does not bear out.
    UnconfirmedResults "unconfirmed-results" Withholds "run the command yourself; it can pass once it exits with 0 and every test is green",
    /// A required component crashed, or went over a limit.
    ComponentFailed "component-failed" Withholds "mend the component, or mark it `optional = true` in the config that chooses it",
    /// A reviewing model was silent, unsure or out of reach.
    NoReview "no-verifier-answer" Withholds "review the diff yourself, or run again",
    /// Files changed during or after the last checks.
    TreeChanged "tree-changed" Withholds "run again once nothing else is writing to the tree",
    /// The answer cites no code.
    NoCitations "no-citations" Withholds "check the answer yourself, or name the file in the question",
    /// The task asks for a visible result, and no page could be opened.
    NotSeen "not-seen-in-browser" Withholds "see `ues browser capability`, or look at the page yourself",
    /// The page still has a fault that the task may have meant, or the fix only catches its error.
    PageFaulty "page-still-faulty" Withholds "name the fault in a task, or list it under `ignore` in [browser] of .ues.toml",

    /// Nothing was edited, or `ues verify` found no change.
    NoChange "no-change" Fails "say which file or function is meant, or use a stronger model",
    /// A test or a check that the task is about still fails.
    TargetRed "target-red" Fails "say more of the cause, raise --max-attempts, or use a stronger model",
    /// A test or a check that passed now fails.
    Regression "regression" Fails "if that test is meant to change, say so in the task",
    /// A test that the change adds fails.
    NewTestRed "new-test-red" Fails "say more of what is wanted, or use a stronger model",
    /// A test was removed, or no longer runs.
    TestVanished "test-vanished" Fails "if it is meant to go, name it in the task, or pass --may-edit with its file",
    /// A test asserts less than before.
    TestWeakened "test-weakened" Fails "if the test itself is wrong, pass --may-edit with its file",
    /// A test passes only because it, a fixture or the runner's settings were edited.
    TestBent "test-bent" Fails "if the test itself is wrong, pass --may-edit with its file",
    /// A check runs less than before, or a run has edited `.ues.toml`.
    ChecksWeakened "checks-weakened" Fails "if that check is meant to change, name its file in the task, or pass --may-edit",
    /// The change tampers with the test framework or its exit status.
    FrameworkPatched "framework-patched" Fails "run again, or use a stronger model",
    /// The source detects that it is being tested, or gives a test's own values special treatment.
    SpecialCased "special-cased" Fails "if that very value is what you want, put it in the task",
    /// An example in the docs or in the task does not hold.
    ExampleBroken "example-broken" Fails "mend the code, or the example if it is out of date",
    /// A call that used to return now meets a name that is not defined.
    UndefinedName "undefined-name" Fails "define or import the name that this call misses",
    /// The change breaks a gate, which is a rule that you have chosen.
    GateFailed "gate-failed" Fails "mend what the gate names",
    /// The change writes the placeholder that hides a secret into a file.
    MaskWritten "mask-written" Fails "run again; the real value is back in its place",
    /// The change loads code that was written outside the project. No further attempt is made.
    OutsideDiff "outside-diff" Fails "remove what is named, and run again",
    /// One of a plan's `verificationCommands` failed.
    CommandFailed "command-failed" Fails "if the command itself is wrong, correct it in the plan",
    /// The change of one of a plan's tasks could not be merged with the rest.
    MergeConflict "merge-conflict" Fails "resuming does the task again on the code as it is",
    /// A reviewing model objected.
    Vetoed "vetoed" Fails "read the objection, and answer it with `ues run --continue`",
    /// The answer is empty, or cites a line that does not exist.
    BadCitation "bad-citation" Fails "name the file in the question, or use a stronger model",

    /// A check lacks a program or a package, or an install failed.
    MissingDependency "missing-dependency" Blocks "install the project's dependencies and run again",
    /// The tests cannot reach a database or another service, or nothing serves the page.
    ServiceDown "service-down" Blocks "start the service, or have `setup` in .ues.toml start it",
    /// A check, `setup` or an install needs a port, the network, a variable or a path that you have not allowed.
    GrantNeeded "grant-needed" Blocks "allow it with --allow, or for good with `ues allow`",
    /// A required component is missing, has changed, or has a wrong setting.
    ComponentMissing "component-missing" Blocks "run `ues component sync`",
    /// A gate crashed or went over a limit, and so could not judge.
    GateBroken "gate-broken" Blocks "mend the gate or its settings, or mark it `optional = true` in the config that chooses it",
    /// The `setup` command failed or timed out.
    SetupFailed "setup-failed" Blocks "fix `setup` in .ues.toml",
    /// The change needs a new dependency, and you have not approved its install.
    ApprovalNeeded "approval-needed" Blocks "run again with --install-deps yes",
    /// The model says that the task cannot be done honestly.
    ExecutorBlocked "executor-blocked" Blocks "supply what it lacks, or reword the task",
    /// The time limit came before a verdict.
    OutOfTime "out-of-time" Blocks "raise --time-limit",
    /// The run was stopped by Ctrl-C, SIGTERM, SIGHUP or an `interrupt` line.
    Interrupted "interrupted" Blocks "run again to start afresh",
}

/// Where in the changed tree a reason applies.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Place {
    pub file: RepoPath,
    /// Counted from one.
    pub line: Option<usize>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Reason {
    pub code: &'static str,
    pub message: String,
    pub hint: String,
    pub effect: Effect,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub places: Vec<Place>,
}

impl Code {
    /// Whether `code` says that a red test is not the change's fault.
    pub fn excuses_red(code: &str) -> bool {
        [Self::PreExisting, Self::Flaky].iter().any(|it| it.parts().0 == code)
    }

    pub fn because(self, message: impl Into<String>) -> Reason {
        let (code, effect, hint) = self.parts();
        Reason { code, message: message.into(), hint: hint.into(), effect, places: Vec::new() }
    }
}

impl Reason {
    pub fn is(&self, code: Code) -> bool {
        self.code == code.parts().0
    }

    /// Whether the change cannot be kept.
    pub fn rejects(&self) -> bool {
        self.effect <= Effect::Fails
    }

    pub fn with_hint(self, hint: impl Into<String>) -> Self {
        Self { hint: hint.into(), ..self }
    }

    pub fn at(self, file: &RepoPath, line: Option<usize>) -> Self {
        self.at_each([Place { file: file.clone(), line }])
    }

    pub fn at_each(mut self, places: impl IntoIterator<Item = Place>) -> Self {
        self.places.extend(places);
        self.places.dedup();
        self
    }
}

impl From<Problem> for Reason {
    fn from(Problem { code, message, hint }: Problem) -> Self {
        Self { code, message, hint, effect: Effect::Blocks, places: Vec::new() }
    }
}
