//! End-to-end tests: the real binary, with real Git, Pi and test runners. Only the model is scripted.
#![cfg(test)]

mod answers;
mod audit;
mod bad_input;
mod browser;
mod checks;
mod cli;
mod code_tools;
mod component_sandbox;
mod components;
mod confinement;
mod dashboard;
mod deep;
mod direct;
mod dispatch;
mod evals;
mod evidence;
mod fabric;
mod guardrails;
mod lane;
mod memory;
mod models;
mod pi;
mod plans;
mod processes;
mod recovery;
mod roles;
mod run;
mod runners;
mod sandboxes;
mod search;
mod skills;
mod support;
mod visual;
mod work;
