//! The evaluator beside bash, and what the survey makes of scripts.

mod directory;
mod like_bash;
mod limits;
mod site;
mod steps;
mod survey;
