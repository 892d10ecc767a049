//! The design values that a style sheet uses, most frequent first.

use std::collections::BTreeMap;

use cssparser::{ParseError, Parser, Token, color};
use serde::Serialize;

const COLOR_FUNCTIONS: [&str; 10] = ["rgb", "rgba", "hsl", "hsla", "hwb", "lab", "lch", "oklab", "oklch", "color"];
const SPACING: [&str; 6] = ["margin", "padding", "gap", "row-gap", "column-gap", "inset"];
/// The properties in which a bare word may be a colour.
const COLOURED: [&str; 8] = ["color", "background", "border", "outline", "shadow", "fill", "stroke", "--"];
const MAX_DEPTH: u8 = 32;

#[derive(Debug, Serialize)]
pub struct Used {
    pub value: String,
    pub count: usize,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Tokens {
    /// Each with its first value, since later ones are usually a theme's.
    pub variables: BTreeMap<String, String>,
    pub colors: Vec<Used>,
    pub spacing_candidates: Vec<Used>,
    pub radii: Vec<Used>,
    pub font_sizes: Vec<Used>,
    pub shadows: Vec<Used>,
}

#[derive(Debug, Serialize)]
pub struct Evidence {
    pub bytes: usize,
    pub declarations: usize,
}

#[derive(Debug, Serialize)]
pub struct Sheet {
    pub tokens: Tokens,
    pub evidence: Evidence,
}

fn inside<'i>(parser: &mut Parser<'i>, read: impl FnOnce(&mut Parser<'i>)) {
    let _ = parser.parse_nested_block(|inner| {
        read(inner);
        while inner.next().is_ok() {}
        Ok::<_, ParseError<()>>(())
    });
}

/// Collects each property with its value, from rules at any depth.
fn declarations<'i>(parser: &mut Parser<'i>, depth: u8, found: &mut Vec<(String, &'i str)>) {
    let (mut name, mut value_start, mut seen) = (None, None, 0);
    loop {
        let before = parser.position();
        let token = parser.next().ok().cloned();
        seen += 1;
        match token {
            Some(Token::Ident(word)) if seen == 1 => name = Some(word.to_string()),
            Some(Token::Colon) if seen == 2 => value_start = Some(parser.position()),
            Some(Token::Function(_) | Token::ParenthesisBlock | Token::SquareBracketBlock) => inside(parser, |_| {}),
            Some(Token::CurlyBracketBlock) => {
                if depth < MAX_DEPTH {
                    inside(parser, |inner| declarations(inner, depth + 1, found));
                }
                (name, value_start, seen) = (None, None, 0);
            }
            Some(Token::Semicolon) | None => {
                let value = value_start.take().map(|start| parser.slice(start..before));
                found.extend(name.take().zip(value.map(|it| it.trim().trim_end_matches("!important").trim_end())));
                if token.is_none() {
                    return;
                }
                seen = 0;
            }
            Some(_) => {}
        }
    }
}

/// The colours and the lengths in one value.
fn parts(parser: &mut Parser<'_>, depth: u8, colors: &mut Vec<String>, lengths: &mut Vec<String>) {
    loop {
        parser.skip_whitespace();
        let start = parser.position();
        let list = match parser.next().ok().cloned() {
            None => return,
            Some(Token::Hash(hex) | Token::IDHash(hex)) if color::parse_hash_color(hex.as_bytes()).is_ok() => {
                &mut *colors
            }
            Some(Token::Ident(word)) if color::parse_named_color(&word).is_ok() => &mut *colors,
            Some(Token::Dimension { value, .. }) if value > 0.0 => &mut *lengths,
            Some(Token::Function(name)) if COLOR_FUNCTIONS.contains(&name.to_lowercase().as_str()) => {
                inside(parser, |_| {});
                &mut *colors
            }
            Some(Token::Function(_)) if depth < MAX_DEPTH => {
                inside(parser, |inner| parts(inner, depth + 1, colors, lengths));
                continue;
            }
            Some(_) => continue,
        };
        list.push(parser.slice_from(start).to_lowercase());
    }
}

fn ranked(values: Vec<String>) -> Vec<Used> {
    let mut counts = BTreeMap::new();
    values.into_iter().for_each(|value| *counts.entry(value).or_default() += 1);
    let mut used: Vec<Used> = counts.into_iter().map(|(value, count)| Used { value, count }).collect();
    used.sort_by_key(|it| std::cmp::Reverse(it.count));
    used
}

pub fn tokens(css: &str) -> Sheet {
    let (mut found, mut variables) = (Vec::new(), BTreeMap::new());
    declarations(&mut Parser::new(css), 0, &mut found);
    let [mut colors, mut spacing, mut radii, mut font_sizes, mut shadows] = [const { Vec::new() }; 5];
    for (name, value) in &found {
        let (property, mut own_colors, mut lengths) = (name.to_lowercase(), Vec::new(), Vec::new());
        parts(&mut Parser::new(value), 0, &mut own_colors, &mut lengths);
        colors.extend(own_colors.into_iter().filter(|_| COLOURED.iter().any(|it| property.contains(it))));
        let whole = value.split_whitespace().collect::<Vec<_>>().join(" ");
        match property.as_str() {
            it if it.starts_with("--") => drop(variables.entry(name.clone()).or_insert(whole)),
            it if SPACING.iter().any(|start| it.starts_with(start)) => spacing.extend(lengths),
            it if it.ends_with("radius") => radii.push(whole),
            it if it.ends_with("shadow") && whole != "none" => shadows.push(whole),
            "font-size" => font_sizes.push(whole),
            "font" => font_sizes.extend(lengths.into_iter().next()),
            _ => {}
        }
    }
    let [colors, spacing_candidates, radii, font_sizes, shadows] =
        [colors, spacing, radii, font_sizes, shadows].map(ranked);
    let tokens = Tokens { variables, colors, spacing_candidates, radii, font_sizes, shadows };
    Sheet { tokens, evidence: Evidence { bytes: css.len(), declarations: found.len() } }
}
