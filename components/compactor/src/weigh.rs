//! What each line of a log is worth to someone who has to fix what went wrong.

use crate::Source;
use crate::marks::{self, Mark};
use crate::rarity::{Rarity, Table, hash, mix, tokens};
use crate::select::Weight;
use crate::sieve::Line;

/// How many lines after its first a failure can take.
const BLOCK_LINES: usize = 80;
const LAST_LINES: usize = 30;
/// Commands whose output is the user's data, in which `error` is just a word.
const LISTERS: &str = "cat bat nl head tail sed awk ls tree find fd grep egrep rg jq";

fn is_listing(source: &Source) -> bool {
    let command = source.command.rsplit("&&").next().unwrap_or_default();
    let words: Vec<&str> = command.split_whitespace().collect();
    let reads_log = words.iter().any(|word| [".log", ".out", ".txt", ".jsonl"].iter().any(|end| word.ends_with(end)));
    match words[..] {
        ["git", "log" | "grep" | "ls-files" | "blame" | "show", ..] => true,
        [program, ..] => LISTERS.split(' ').any(|lister| lister == program) && !reads_log,
        [] => false,
    }
}

/// The same for findings that differ only in their place, numbers and quoted names.
fn family(line: &str) -> u64 {
    let is_particular = |token: &&str| {
        let is_code = token.len() < 12 && token.starts_with(|c: char| c.is_ascii_uppercase()) && !token.contains('.');
        (token.contains(|c: char| c.is_ascii_digit()) && !is_code) || token.contains(['`', '\'', '‘', '/'])
    };
    let unquoted = line.split('"').step_by(if line.trim_start().starts_with('{') { 1 } else { 2 });
    unquoted.flat_map(tokens).filter(|token| !is_particular(token)).map(hash).fold(3, mix)
}

fn indent(line: &Line) -> usize {
    line.text.len() - line.text.trim_start().len()
}

/// For a line of the source that a tool quotes behind a `|`, whether it is the one that is pointed at or a label on it.
fn excerpt_line(lines: &[Line], at: usize) -> Option<bool> {
    let quoted = |line: &'_ Line| {
        let (margin, code) = line.text.split_once('|')?;
        margin
            .chars()
            .all(|c| c.is_ascii_digit() || " >".contains(c))
            .then(|| (margin.trim().to_owned(), code.trim().to_owned()))
    };
    let (margin, code) = quoted(&lines[at])?;
    let is_underlined =
        lines.get(at + 1).and_then(quoted).is_some_and(|(margin, code)| margin.is_empty() && code.contains('^'));
    Some(margin.starts_with('>') || is_underlined || (margin.is_empty() && code.contains(char::is_alphabetic)))
}

/// A failure or a warning, and how much has been said of it so far.
struct Block {
    start: usize,
    worth: f32,
    details: u32,
    places: u32,
    others: u32,
}

impl Block {
    /// Each further line of a kind is worth less, so that every failure gets its essentials before any gets more.
    fn worth_of(&mut self, line: &Line, mark: Mark, is_routine: bool) -> f32 {
        let text = line.text.trim_start();
        let is_difference = text.starts_with(['+', '-']) && !text.starts_with("--") && !text.starts_with("++");
        let next = |count: &mut u32, first: f32, step: f32, least: f32| {
            *count += 1;
            self.worth * (first - step * (*count - 1) as f32).max(least)
        };
        match mark {
            Mark::Noise | Mark::ForeignFrame | Mark::Pass => 0.0,
            Mark::Failure | Mark::Detail => next(&mut self.details, 0.98, 0.04, 0.3),
            _ if marks::location(text).is_some() => next(&mut self.places, 0.93, 0.13, 0.2),
            _ if is_difference => next(&mut self.details, 0.9, 0.04, 0.2),
            _ if is_routine && self.others > 0 => 0.0,
            _ if text.starts_with('>') => self.worth * 0.66,
            _ if self.others == 0 && self.details == 0 => next(&mut self.others, 0.88, 0.0, 0.0),
            _ => next(&mut self.others, 0.62, 0.04, 0.15),
        }
    }
}

pub fn weigh(lines: &[Line], rarity: &[Rarity], source: &Source) -> Vec<Weight> {
    if is_listing(source) {
        return weigh_listing(lines, rarity, source);
    }
    let mark = |(at, line): (usize, &Line)| match marks::mark(&line.text, rarity[at].alike <= 12) {
        mark if line.is_redrawn && mark != Mark::Failure => Mark::Noise,
        // A linter that names no severity still gives each finding's place, below it or at its start.
        Mark::Plain | Mark::Detail
            if lines.get(at + 1).is_some_and(points_at_code) && !line.text.starts_with("note") =>
        {
            Mark::Failure
        }
        Mark::Plain | Mark::Detail if is_finding(line) && source.exit_code != Some(0) && rarity[at].alike >= 8 => {
            Mark::Warning
        }
        mark => mark,
    };
    let marks: Vec<Mark> = lines.iter().enumerate().map(mark).collect();
    let mut weights = vec![Weight::default(); lines.len()];
    weigh_alone(lines, rarity, &marks, &mut weights);
    weigh_blocks(lines, rarity, &marks, source, &mut weights);
    weigh_end(lines, rarity, &marks, &mut weights);
    weights
}

fn points_at_code(line: &Line) -> bool {
    line.text.trim_start().starts_with(['-', '┌', '╭'])
        && ["--> ", "─ ", "─["].iter().any(|arrow| line.text.contains(arrow))
        && marks::location(&line.text).is_some()
}

fn is_finding(line: &Line) -> bool {
    marks::location(&line.text).is_some_and(|at| !line.text[..at].contains(' '))
}

/// For a tool that we do not know: the rare lines, and one of each common shape.
fn weigh_alone(lines: &[Line], rarity: &[Rarity], marks: &[Mark], weights: &mut [Weight]) {
    let mut seen: Table<u32> = Table::default();
    for (at, line) in lines.iter().enumerate() {
        let Rarity { shape, alike, surprise } = rarity[at];
        let times = seen.entry(shape).or_default();
        *times += 1;
        let is_telling = || marks[at] == Mark::Detail || is_finding(line) || marks::sounds_alarming(&line.text);
        weights[at].worth = match marks[at] {
            Mark::Noise | Mark::ForeignFrame | Mark::Pass => 0.0,
            _ if surprise > 0.0 => surprise.sqrt() * if is_telling() { 66.0 } else { 44.0 } - 3.0 * (*times - 1) as f32,
            _ if *times == 1 => {
                weights[at].alike = alike;
                (if is_telling() { 44.0 } else { 30.0 }) - (alike as f32).log2()
            }
            _ => 0.0,
        };
    }
}

fn weigh_blocks(lines: &[Line], rarity: &[Rarity], marks: &[Mark], source: &Source, weights: &mut [Weight]) {
    let opens = |at: &usize| matches!(marks[*at], Mark::Failure | Mark::Warning);
    let mut families: Table<(u32, u32)> = Table::default();
    (0..lines.len()).filter(opens).for_each(|at| families.entry(family(&lines[at].text)).or_default().0 += 1);
    let has_failures = source.exit_code != Some(0) && marks.contains(&Mark::Failure);
    let (mut block, mut opened): (Option<Block>, u32) = (None, 0);
    for (at, line) in lines.iter().enumerate() {
        let has_gap = at > 0 && lines[at - 1].number + 1 != line.number;
        let is_over = |block: &mut Block| {
            at - block.start > BLOCK_LINES || has_gap || matches!(marks[at], Mark::Pass | Mark::Summary)
        };
        block.take_if(is_over);
        let is_message = marks[at] == Mark::Failure
            && marks::is_message(&line.text)
            && block.as_ref().is_some_and(|it| it.worth > 60.0);
        if !opens(&at) || is_message {
            if let Some(block) = &mut block {
                let worth = match excerpt_line(lines, at) {
                    Some(is_pointed_at) => {
                        if is_pointed_at {
                            block.worth * 0.66
                        } else {
                            0.0
                        }
                    }
                    None if line.text.trim_start().starts_with("Traceback") => 0.0,
                    None => block.worth_of(line, marks[at], rarity[at].surprise == 0.0).max(weights[at].worth),
                };
                let alike = if worth == weights[at].worth { weights[at].alike } else { 0 };
                weights[at] = Weight { worth, alike, is_value: marks[at] == Mark::Detail };
            }
            continue;
        }
        let (size, met) = families.entry(family(&line.text)).or_default();
        *met += 1;
        let worth = match marks[at] {
            Mark::Failure if *size > 1 => 84.0 - (*size as f32).log2(),
            Mark::Failure => 86.0,
            _ if has_failures => 48.0 - (*size as f32).log2(),
            _ => 72.0 - (*size as f32).log2(),
        };
        // A few of a family are separate failures. Many are one, repeated.
        let worth = match (*size, *met) {
            (_, 1) => worth,
            (..=8, met) => worth - met as f32,
            (_, 2..=3) if worth > 60.0 => worth * 0.4,
            _ => worth * 0.15,
        };
        opened += u32::from(worth > 60.0);
        // Of very many failures, a few in full are of more use than all by name.
        let worth = worth - (opened as f32 * 0.4).min(20.0);
        weights[at] = Weight { worth, alike: if *size > 8 && *met == 1 { *size } else { 0 }, is_value: false };
        weigh_lead_in(lines, marks, at, weights);
        block = Some(Block { start: at, worth, details: 0, places: 0, others: 0 });
    }
    weigh_innermost_frames(lines, marks, weights);
}

/// What stands above a finding and belongs to it: the file or suite that it is listed under, or its place.
fn weigh_lead_in(lines: &[Line], marks: &[Mark], at: usize, weights: &mut [Weight]) {
    let (worth, depth) = (weights[at].worth, indent(&lines[at]));
    if worth < 30.0 {
        return;
    }
    let above = || (0..at).rev().filter(|above| marks[*above] != Mark::Noise);
    let heading = above().take(3000).find(|above| indent(&lines[*above]) < depth).filter(|_| depth > 0);
    let has_place = marks::location(&lines[at].text).is_some();
    let near = above().take(4).take_while(|above| marks[*above] != Mark::Pass && at - above <= 5);
    let place = near.filter(|above| !matches!(marks[*above], Mark::ForeignFrame | Mark::Warning)).find(|above| {
        let text = &lines[*above].text;
        marks::location(text).is_some() && (!has_place || text.contains("required from"))
    });
    for (above, share) in [(heading, 0.85), (place, 0.8)] {
        if let Some(above) = above.filter(|above| marks[*above] != Mark::Pass) {
            weights[above] = Weight { worth: weights[above].worth.max(worth * share), alike: 0, ..weights[above] };
        }
    }
}

/// Python and pytest print the innermost frame last, where the others print it first.
fn weigh_innermost_frames(lines: &[Line], marks: &[Mark], weights: &mut [Weight]) {
    let mut innermost = None;
    for (at, line) in lines.iter().enumerate() {
        if marks[at] == Mark::Plain && (line.text.contains(".py\", line ") || line.text.contains(".py:")) {
            innermost = Some(at);
        } else if matches!(marks[at], Mark::Failure | Mark::Detail)
            && let Some(frame) = innermost.take().filter(|frame| at - frame < BLOCK_LINES)
        {
            weights[frame].worth = weights[frame].worth.max(weights[at].worth * 0.93);
        }
    }
}

/// Tools put their conclusions last.
fn weigh_end(lines: &[Line], rarity: &[Rarity], marks: &[Mark], weights: &mut [Weight]) {
    let summaries = (0..lines.len()).rev().filter(|at| marks[*at] == Mark::Summary);
    for (later, at) in summaries.enumerate() {
        let numbers = || tokens(&lines[at].text).filter(|token| token.starts_with(|c: char| c.is_ascii_digit()));
        let is_all_zero = numbers().all(|number| number == "0") && !lines[at].text.contains("fail");
        let worth = if at + LAST_LINES >= lines.len() { 100.0 } else { 80.0 } - 4.0 * later.min(15) as f32;
        let worth = if marks::sounds_alarming(&lines[at].text) { worth.max(76.0) } else { worth };
        weights[at] = Weight { worth: if is_all_zero { 20.0 } else { worth }, alike: 0, is_value: true };
    }
    let last = (0..lines.len()).rev().filter(|at| !matches!(marks[*at], Mark::Noise | Mark::ForeignFrame));
    for (at, (worth, if_routine)) in last.zip([(88.0_f32, 44.0), (56.0, 0.0), (50.0, 0.0)]) {
        let is_routine = rarity[at].surprise == 0.0 || marks[at] == Mark::Pass;
        weights[at].worth = weights[at].worth.max(if is_routine { if_routine } else { worth });
    }
}

/// A listing is read from its top. The tool's own complaints and the odd ones out go first.
fn weigh_listing(lines: &[Line], rarity: &[Rarity], source: &Source) -> Vec<Weight> {
    let program = source.command.split_whitespace().next().unwrap_or_default();
    let is_repetitive = rarity.iter().filter(|it| it.surprise > 0.0).count() * 10 < lines.len();
    let weigh = |(at, line): (usize, &Line)| {
        let complains = line.text.split_once(": ").is_some_and(|(who, _)| who == program || who == "fatal");
        let worth = match () {
            () if complains => 90.0,
            () if at + 1 == lines.len() => 70.0,
            () if is_repetitive && rarity[at].surprise > 0.0 => 60.0 + 10.0 * rarity[at].surprise,
            () => 50.0 - 20.0 * at as f32 / lines.len() as f32,
        };
        Weight { worth, alike: 0, is_value: true }
    };
    lines.iter().enumerate().map(weigh).collect()
}
