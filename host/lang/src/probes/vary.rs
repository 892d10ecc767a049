//! Calls like the known ones. They keep to the types, the signs and the letters that each argument was seen with,
//! since a function owes nothing to input that it was never meant for.

use std::collections::BTreeSet;

use super::{Call, Value};

const MAX_LENGTH: usize = 40;

/// The same numbers in every run, so that a verdict can be repeated.
struct Dice(u64);

impl Dice {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % bound.max(1)
    }

    fn pick<T: Clone>(&mut self, items: &[T]) -> Option<T> {
        items.get(self.below(items.len())).cloned()
    }
}

/// What one argument has been, and the numbers that the code has in it.
struct Seen<'a> {
    parts: Vec<&'a Value>,
    constants: &'a [f64],
    reach: Reach,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// The function is surely meant for these.
    Near,
    /// With zeros, and with letters that no call has had. It may be meant for these.
    Far,
}

/// A text with each run of digits as one zero, as all dates or all versions have it.
fn format_of(text: &str) -> Vec<char> {
    let mut format: Vec<char> = text.chars().map(|c| if c.is_ascii_digit() { '0' } else { c }).collect();
    format.dedup_by(|a, b| a == b && *a == '0');
    format
}

impl Seen<'_> {
    fn number(&self, number: f64, dice: &mut Dice) -> f64 {
        let numbers: Vec<f64> = self.parts.iter().filter_map(|it| it.number()).collect();
        let (least, most) = numbers.iter().fold((number, number), |(a, b), it| (a.min(*it), b.max(*it)));
        let floor = match least {
            // Zero and one are no base, no divisor and often no size.
            2.0.. if self.reach == Reach::Near => 2.0,
            1.0.. if self.reach == Reach::Near => 1.0,
            0.0.. => 0.0,
            _ => least * 2.0 - 2.0,
        };
        let ceiling = most + most.abs().clamp(10.0, 1000.0);
        let new = match dice.below(5) {
            0 => number + dice.below(5) as f64 - 2.0,
            1 => dice.pick(self.constants).unwrap_or(number) + dice.below(3) as f64 - 1.0,
            2 => dice.pick(&numbers).unwrap_or(number),
            3 => floor.max(-5.0) + dice.below(12) as f64,
            _ => floor + (ceiling - floor) * dice.below(1001) as f64 / 1000.0,
        };
        new.clamp(floor.min(number), ceiling.max(number))
    }

    fn sequence<T: Clone>(items: &[T], known: &[T], dice: &mut Dice) -> Vec<T> {
        let (mut items, at, other) = (items.to_vec(), dice.below(items.len()), dice.below(items.len()));
        match dice.below(8) {
            _ if items.is_empty() => items.extend(dice.pick(known)),
            0 => items.truncate(at),
            1 => drop(items.drain(..at)),
            2 => drop(items.remove(at)),
            3 => items.insert(other, items[at].clone()),
            4 => items.swap(at, other),
            5 => items.reverse(),
            6 => drop(items.splice(at..=at, dice.pick(known))),
            _ => {
                let at = dice.below(items.len() + 1);
                drop(items.splice(at..at, dice.pick(known)));
            }
        }
        items
    }

    fn text(&self, text: &str, dice: &mut Dice) -> String {
        let known = self.parts.iter().filter_map(|it| if let Value::Text(text) = it { Some(text) } else { None });
        // The same few texts in many calls are options, such as units or formats, and no other text is one.
        let options = Vec::from_iter(BTreeSet::from_iter(known.clone()));
        if self.reach == Reach::Near
            && options.len() * 3 <= known.clone().count()
            && matches!(self.parts.first(), Some(Value::Text(_)))
        {
            return dice.pick(&options).map_or(text.into(), String::clone);
        }
        let digits: Vec<usize> = text.match_indices(|c: char| c.is_ascii_digit()).map(|(at, _)| at).collect();
        let has_format = known.clone().count() > 1 && known.clone().all(|it| format_of(it) == format_of(text));
        if let Some(at) = dice.pick(&digits).filter(|_| has_format && format_of(text).len() > 1) {
            return format!("{}{}{}", &text[..at], 1 + dice.below(9), &text[at + 1..]);
        }
        if text.contains(' ') && dice.below(2) == 0 {
            let words: Vec<&str> = known.flat_map(|text| text.split(' ')).collect();
            return Self::sequence(&Vec::from_iter(text.split(' ')), &words, dice).join(" ");
        }
        let is_far = self.reach == Reach::Far && dice.below(2) == 0;
        let letters: Vec<char> =
            if is_far { "aZ1 .-".chars().collect() } else { known.flat_map(|it| it.chars()).collect() };
        Self::sequence(&Vec::from_iter(text.chars()), &letters, dice).into_iter().collect()
    }

    fn one_of(&self, items: &[Value], dice: &mut Dice) -> Vec<Value> {
        let (mut items, at) = (items.to_vec(), dice.below(items.len()));
        items.get_mut(at).into_iter().for_each(|item| *item = self.vary(item, dice));
        items
    }

    fn vary(&self, value: &Value, dice: &mut Dice) -> Value {
        match value {
            Value::Bool(truth) => Value::Bool(!truth),
            Value::Int(number) => Value::Int(self.number(*number as f64, dice).round() as i64),
            Value::Float(number) => Value::Float((self.number(*number, dice) * 100.0).round() / 100.0),
            Value::Text(text) => Value::Text(self.text(text, dice)),
            Value::List(items) if items.len() > MAX_LENGTH => Value::List(items[..MAX_LENGTH].to_vec()),
            Value::List(items) if dice.below(2) == 0 => {
                let kind = items.first().map(std::mem::discriminant);
                let lists = self.parts.iter().filter_map(|it| if let Value::List(all) = it { Some(all) } else { None });
                let known = lists.flatten().filter(|it| kind.is_none_or(|kind| kind == std::mem::discriminant(*it)));
                Value::List(Self::sequence(items, &Vec::from_iter(known.cloned()), dice))
            }
            Value::List(items) => Value::List(self.one_of(items, dice)),
            Value::Tuple(items) => Value::Tuple(self.one_of(items, dice)),
            Value::Set(items) => Value::Set(self.one_of(items, dice)),
            Value::Map(pairs) => {
                let (keys, values): (Vec<_>, Vec<_>) = pairs.iter().cloned().unzip();
                Value::Map(keys.into_iter().zip(self.one_of(&values, dice)).collect())
            }
            Value::Null | Value::Undefined | Value::Other(..) => value.clone(),
        }
    }
}

/// Up to `count` new calls.
pub fn varied(known: &[Call], constants: &[f64], reach: Reach, count: usize) -> Vec<Call> {
    let widest = known.iter().map(|call| call.arguments.len()).max().unwrap_or_default();
    let seen = |at: usize| Seen {
        parts: known.iter().filter_map(|call| call.arguments.get(at)).flat_map(Value::parts).collect(),
        constants,
        reach,
    };
    let (seen, mut dice, mut calls) = (Vec::from_iter((0..widest).map(seen)), Dice(1), Vec::new());
    for _ in 0..count * 4 {
        let Some(mut call) = dice.pick(known).filter(|_| calls.len() < count) else { break };
        for _ in 0..=dice.below(4) {
            let at = dice.below(call.arguments.len());
            call.arguments.get_mut(at).into_iter().for_each(|it| *it = seen[at].vary(it, &mut dice));
        }
        if !known.contains(&call) && !calls.contains(&call) {
            calls.push(call);
        }
    }
    calls
}

fn shorter<T: Clone>(items: &[T]) -> Vec<Vec<T>> {
    let half = items.len() / 2;
    let without = (0..items.len().min(MAX_LENGTH)).map(|at| [&items[..at], &items[at + 1..]].concat());
    [&items[..half], &items[half..]].into_iter().filter(|_| half > 1).map(<[T]>::to_vec).chain(without).collect()
}

fn with_one_smaller(items: &[Value]) -> Vec<Vec<Value>> {
    let at_each = items.iter().enumerate().take(MAX_LENGTH).flat_map(|(at, item)| {
        lesser(item).into_iter().map(move |less| [&items[..at], &[less], &items[at + 1..]].concat())
    });
    at_each.collect()
}

fn lesser(value: &Value) -> Vec<Value> {
    match value {
        Value::Int(number @ (..-1 | 2..)) => [number.signum() * 2, number / 10, number / 2]
            .into_iter()
            .filter(|less| less.abs() > 1)
            .map(Value::Int)
            .collect(),
        Value::Float(number) if number.abs() > 1.0 => vec![Value::Float(number.trunc())],
        Value::Text(text) => {
            shorter(&Vec::from_iter(text.chars())).into_iter().map(|it| Value::Text(it.into_iter().collect())).collect()
        }
        Value::List(items) => shorter(items).into_iter().chain(with_one_smaller(items)).map(Value::List).collect(),
        Value::Tuple(items) => with_one_smaller(items).into_iter().map(Value::Tuple).collect(),
        _ => Vec::new(),
    }
}

/// Calls that are one step simpler than `call`.
pub fn smaller(call: &Call) -> Vec<Call> {
    let calls = with_one_smaller(&call.arguments).into_iter().map(|arguments| Call { arguments, ..call.clone() });
    calls.filter(|it| it.size() < call.size()).collect()
}

#[cfg(test)]
mod tests {
    use super::Value::*;
    use super::*;

    fn call(arguments: Vec<Value>) -> Call {
        Call { arguments, names: Vec::new() }
    }

    #[test]
    fn varied_calls_keep_to_what_was_seen_and_are_the_same_each_time() {
        let known = [call(vec![List(vec![Int(3), Int(40)]), Text("ab".into()), Int(-1)])];
        let calls = varied(&known, &[7.0], Reach::Near, 100);
        assert_eq!((calls.len(), &calls), (100, &varied(&known, &[7.0], Reach::Near, 100)));
        for Call { arguments, .. } in &calls {
            let [List(items), Text(text), Int(_)] = &arguments[..] else { panic!("{arguments:?}") };
            assert!(items.iter().all(|it| matches!(it, Int(1..))) && text.chars().all(|c| "ab".contains(c)));
        }
        assert!(calls.iter().any(|it| it.arguments[0] == List(Vec::new())));
    }

    #[test]
    fn extreme_or_absent_arguments_do_no_harm() {
        let extreme = call(vec![Int(i64::MIN), Int(i64::MAX), Float(f64::MAX), List(Vec::new())]);
        assert!(
            !varied(std::slice::from_ref(&extreme), &[], Reach::Far, 20).is_empty() && !smaller(&extreme).is_empty()
        );
        assert!(
            varied(&[call(Vec::new())], &[], Reach::Far, 20).is_empty() && varied(&[], &[], Reach::Far, 20).is_empty()
        );
    }
}
