//! Reads doc comments and constants out of the host's source.

use std::path::{Path, PathBuf};

use syn::{Attribute, BinOp, Expr, ExprLit, Field, Item, Lit, Meta};

pub fn root() -> PathBuf {
    std::env::var_os("CARGO_MANIFEST_DIR").unwrap().into()
}

fn items_below(path: &Path) -> Vec<Item> {
    if path.extension() == Some("rs".as_ref()) {
        return syn::parse_file(&std::fs::read_to_string(path).unwrap()).unwrap().items;
    }
    let mut entries = ues_workspace::files::entries(path);
    entries.sort();
    entries.iter().filter(|it| !it.ends_with("tests")).flat_map(|it| items_below(it)).collect()
}

pub fn items() -> Vec<Item> {
    items_below(&root().join("host"))
}

pub fn doc(attributes: &[Attribute]) -> Vec<String> {
    let line = |attribute: &Attribute| match &attribute.meta.require_name_value().ok()?.value {
        Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) if attribute.path().is_ident("doc") => {
            Some(text.value().trim().into())
        }
        _ => None,
    };
    attributes.iter().filter_map(line).collect()
}

/// The doc comment from the line that starts with `mark` on.
pub fn marked(attributes: &[Attribute], mark: &str) -> Option<String> {
    let lines = Vec::from_iter(doc(attributes).into_iter().skip_while(|line| !line.starts_with(mark)));
    lines.join(" ").strip_prefix(mark).map(String::from)
}

fn serde_options(attributes: &[Attribute]) -> String {
    let options = |it: &Attribute| match &it.meta {
        Meta::List(list) if list.path.is_ident("serde") => Some(list.tokens.to_string()),
        _ => None,
    };
    attributes.iter().filter_map(options).collect()
}

/// A field's name in a config file, if it has one there.
pub fn key(of_struct: &[Attribute], field: &Field) -> Option<String> {
    let (options, name) = (serde_options(&field.attrs), field.ident.as_ref()?.to_string());
    match options.split_once("rename = \"") {
        _ if options.split(',').any(|it| matches!(it.trim(), "skip" | "flatten" | "skip_deserializing")) => None,
        Some((_, rest)) => rest.split('"').next().map(String::from),
        None if serde_options(of_struct).contains("kebab-case") => Some(name.replace('_', "-")),
        None => Some(name),
    }
}

/// A duration counts in the unit that it is written in.
pub fn value(expression: &Expr) -> Option<u64> {
    match expression {
        Expr::Lit(ExprLit { lit: Lit::Int(number), .. }) => number.base10_parse().ok(),
        Expr::Paren(inner) => value(&inner.expr),
        Expr::Call(call) => value(call.args.first()?),
        Expr::Binary(both) => match both.op {
            BinOp::Mul(_) => Some(value(&both.left)? * value(&both.right)?),
            BinOp::Shl(_) => Some(value(&both.left)? << value(&both.right)?),
            _ => None,
        },
        _ => None,
    }
}
