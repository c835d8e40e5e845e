//! Turns brush-parser's tree into ours.

use brush_parser::ast::{self, CommandPrefixOrSuffixItem as Item, CompoundCommand, SourceLocation};
use brush_parser::{ParseError, ParserOptions, TokenizerError};

use super::guard::{self, MASK};
use super::word::Quoting;
use super::{
    Assignment, Chain, Command, Condition, Gate, Kind, List, Part, Piece, Pipeline, Redirect,
    STREAMS, Target, Timing, Value, Word, is_name,
};

pub const NO_FUNCTIONS: &str =
    "functions are not supported; write the commands where they are used, or in a loop";
const NO_PROCESS_SUBSTITUTION: &str = "<(…) and >(…) are not supported; use a pipe or a file";
/// The most text that is parsed in all. Braces multiply it, and so does nesting.
const MAX_WORK_BYTES: usize = 4 << 20;

pub struct Lowering {
    /// The line being read, and so the line of an error.
    pub line: usize,
    /// Where the text being read starts: a command substitution is parsed on its own.
    first_line: usize,
    depth: usize,
    work_left: usize,
}

impl Lowering {
    pub fn new() -> Self {
        Self {
            line: 1,
            first_line: 1,
            depth: 0,
            work_left: MAX_WORK_BYTES,
        }
    }

    pub(super) fn spend(&mut self, bytes: usize) -> Result<(), String> {
        let left = self.work_left.checked_sub(bytes);
        self.work_left =
            left.ok_or("this expands to too many words; count with for ((…)) instead")?;
        Ok(())
    }

    pub(super) fn nested<T>(
        &mut self,
        read: impl FnOnce(&mut Self) -> Result<T, String>,
    ) -> Result<T, String> {
        if self.depth == guard::MAX_DEPTH {
            return Err(guard::too_deep());
        }
        self.depth += 1;
        let read = read(self);
        self.depth -= 1;
        read
    }

    fn go_to(&mut self, line: usize) {
        self.line = self.first_line + line.saturating_sub(1);
    }

    pub fn program(&mut self, text: &str) -> Result<List, String> {
        let outer = (self.line, self.first_line);
        self.first_line = self.line;
        self.spend(text.len())?;
        let program = parse(text).map_err(|(line, message)| {
            self.go_to(line);
            message
        })?;
        let mut list = List::new();
        for commands in &program.complete_commands {
            list.extend(self.list(commands)?);
        }
        (self.line, self.first_line) = outer;
        Ok(list)
    }

    fn list(&mut self, list: &ast::CompoundList) -> Result<List, String> {
        list.0.iter().map(|item| self.chain(item)).collect()
    }

    fn chain(&mut self, item: &ast::CompoundListItem) -> Result<Chain, String> {
        let mut chain = vec![(Gate::Always, self.pipeline(&item.0.first)?)];
        for next in &item.0.additional {
            chain.push(match next {
                ast::AndOr::And(next) => (Gate::OnSuccess, self.pipeline(next)?),
                ast::AndOr::Or(next) => (Gate::OnFailure, self.pipeline(next)?),
            });
        }
        match item.1 {
            ast::SeparatorOperator::Sequence => Ok(chain),
            ast::SeparatorOperator::Async => Err(
                "`&` is not supported, since a job runs one step at a time; remove it, or use a job array".to_owned(),
            ),
        }
    }

    fn pipeline(&mut self, pipeline: &ast::Pipeline) -> Result<Pipeline, String> {
        let commands = pipeline.seq.iter().map(|it| self.command(it));
        Ok(Pipeline {
            timing: pipeline.timed.as_ref().map(|timed| match timed {
                ast::PipelineTimed::Timed(_) => Timing::Bash,
                ast::PipelineTimed::TimedWithPosixOutput(_) => Timing::Posix,
            }),
            is_negated: pipeline.bang,
            commands: commands.collect::<Result<_, _>>()?,
        })
    }

    fn command(&mut self, command: &ast::Command) -> Result<Command, String> {
        if let Some(line) = line_of(command) {
            self.go_to(line);
        }
        let line = self.line;
        let mut redirects = Vec::new();
        let (kind, trailing) = match command {
            ast::Command::Simple(simple) => (self.simple(simple, &mut redirects)?, &None),
            ast::Command::Compound(inner, after) => {
                (self.nested(|this| this.compound(inner))?, after)
            }
            ast::Command::ExtendedTest(test, after) => {
                (Kind::Test(self.condition(&test.expr)?), after)
            }
            ast::Command::Function(_) => return Err(NO_FUNCTIONS.to_owned()),
        };
        for redirect in trailing.iter().flat_map(|list| &list.0) {
            self.redirect(redirect, &mut redirects)?;
        }
        Ok(Command {
            line,
            kind,
            redirects,
        })
    }

    fn simple(
        &mut self,
        simple: &ast::SimpleCommand,
        redirects: &mut Vec<Redirect>,
    ) -> Result<Kind, String> {
        let (mut assignments, mut words) = (Vec::new(), Vec::new());
        let name = simple.word_or_name.clone().map(Item::Word);
        let exports = matches!(&name, Some(Item::Word(name)) if name.value == "export");
        let before = simple.prefix.iter().flat_map(|it| &it.0);
        for item in before
            .chain(&name)
            .chain(simple.suffix.iter().flat_map(|it| &it.0))
        {
            match item {
                Item::IoRedirect(redirect) => self.redirect(redirect, redirects)?,
                Item::ProcessSubstitution(..) => return Err(NO_PROCESS_SUBSTITUTION.to_owned()),
                Item::AssignmentWord(assignment, _) if words.is_empty() => {
                    assignments.push(self.assignment(assignment)?);
                }
                Item::AssignmentWord(_, word) if exports => {
                    let (name, value) = word
                        .value
                        .split_at(word.value.find('=').map_or(0, |it| it + 1));
                    let part = Part::Whole(self.word(value)?);
                    words.push(vec![
                        Piece::text(name, true),
                        Piece {
                            is_quoted: true,
                            part,
                        },
                    ]);
                }
                Item::Word(word)
                    if words.is_empty()
                        && word.value.starts_with(MASK)
                        && word.value.contains('=') =>
                {
                    return Err(
                        "an array's elements cannot be set one by one; write a=(…) or a+=(…)"
                            .to_owned(),
                    );
                }
                Item::Word(word) | Item::AssignmentWord(_, word) => {
                    words.extend(self.words([word])?)
                }
            }
        }
        Ok(Kind::Simple(assignments, words))
    }

    fn one_word(&mut self, word: &ast::Word) -> Result<Word, String> {
        self.word(word.value.trim_start_matches(MASK))
    }

    /// With their braces expanded.
    fn words<'a>(
        &mut self,
        given: impl IntoIterator<Item = &'a ast::Word>,
    ) -> Result<Vec<Word>, String> {
        let mut words = Vec::new();
        for word in given {
            for text in self.expand_braces(word.value.trim_start_matches(MASK), 0)? {
                words.push(self.word(&text)?);
            }
        }
        Ok(words)
    }

    fn assignment(&mut self, assignment: &ast::Assignment) -> Result<Assignment, String> {
        let value = match &assignment.value {
            ast::AssignmentValue::Scalar(word) => Value::Scalar(self.one_word(word)?),
            ast::AssignmentValue::Array(items) if items.iter().any(|it| it.0.is_some()) => {
                return Err("an array cannot have keys; list its elements in order".to_owned());
            }
            ast::AssignmentValue::Array(items) => {
                Value::Array(self.words(items.iter().map(|it| &it.1))?)
            }
        };
        Ok(Assignment {
            name: assignment.name.to_string(),
            appends: assignment.append,
            value,
        })
    }

    fn compound(&mut self, command: &CompoundCommand) -> Result<Kind, String> {
        Ok(match command {
            CompoundCommand::Arithmetic(it) => Kind::Arithmetic(self.arithmetic(&it.expr.value)?),
            CompoundCommand::BraceGroup(it) => Kind::Group(self.list(&it.list)?),
            CompoundCommand::Subshell(it) => Kind::Subshell(self.list(&it.list)?),
            CompoundCommand::ArithmeticForClause(it) => {
                let mut clause = |clause: &Option<ast::UnexpandedArithmeticExpr>| {
                    let text = clause.as_ref().map(|it| it.value.trim());
                    self.arithmetic(text.filter(|it| !it.is_empty()).unwrap_or("1"))
                };
                Kind::CountedFor {
                    start: clause(&it.initializer)?,
                    condition: clause(&it.condition)?,
                    next: clause(&it.updater)?,
                    body: self.list(&it.body.list)?,
                }
            }
            CompoundCommand::ForClause(it) if !is_name(&it.variable_name) => {
                return Err(format!("`{}` cannot name a variable", it.variable_name));
            }
            CompoundCommand::ForClause(it) => Kind::For {
                name: it.variable_name.clone(),
                words: match &it.values {
                    Some(values) => self.words(values)?,
                    None => vec![self.word("\"$@\"")?],
                },
                body: self.list(&it.body.list)?,
            },
            CompoundCommand::WhileClause(it) | CompoundCommand::UntilClause(it) => Kind::While {
                condition: self.list(&it.0)?,
                is_until: matches!(command, CompoundCommand::UntilClause(_)),
                body: self.list(&it.1.list)?,
            },
            CompoundCommand::IfClause(it) => self.branches(it)?,
            CompoundCommand::CaseClause(it) => self.case(it)?,
            CompoundCommand::Coprocess(_) => return Err("`coproc` is not supported".to_owned()),
        })
    }

    fn branches(&mut self, clause: &ast::IfClauseCommand) -> Result<Kind, String> {
        let mut branches = vec![(self.list(&clause.condition)?, self.list(&clause.then)?)];
        let mut otherwise = List::new();
        for branch in clause.elses.iter().flatten() {
            match &branch.condition {
                Some(condition) => branches.push((self.list(condition)?, self.list(&branch.body)?)),
                None => otherwise = self.list(&branch.body)?,
            }
        }
        Ok(Kind::If(branches, otherwise))
    }

    fn case(&mut self, clause: &ast::CaseClauseCommand) -> Result<Kind, String> {
        let subject = self.one_word(&clause.value)?;
        let mut arms = Vec::new();
        for arm in &clause.cases {
            let patterns = arm.patterns.iter().map(|it| self.one_word(it));
            let patterns = patterns.collect::<Result<_, _>>()?;
            let body = arm.cmd.as_ref().map(|it| self.list(it)).transpose()?;
            if !matches!(arm.post_action, ast::CaseItemPostAction::ExitCase) {
                return Err(";& and ;;& are not supported; end each case with ;;".to_owned());
            }
            arms.push((patterns, body.unwrap_or_default()));
        }
        Ok(Kind::Case(subject, arms))
    }

    fn condition(&mut self, test: &ast::ExtendedTestExpr) -> Result<Condition, String> {
        use ast::BinaryPredicate::{StringContainsSubstring, StringMatchesRegex};
        use ast::ExtendedTestExpr as Test;
        let mut inner = |test| self.nested(|this| this.condition(test)).map(Box::new);
        Ok(match test {
            Test::And(left, right) => Condition::And(inner(left)?, inner(right)?),
            Test::Or(left, right) => Condition::Or(inner(left)?, inner(right)?),
            Test::Not(test) => Condition::Not(inner(test)?),
            Test::Parenthesized(test) => *inner(test)?,
            Test::UnaryTest(operator, word) => {
                let operator = operator.to_string();
                crate::builtins::test::check_operator(&operator)?;
                Condition::Unary(operator, self.one_word(word)?)
            }
            Test::BinaryTest(StringMatchesRegex | StringContainsSubstring, ..) => {
                return Err("=~ is not supported; match a pattern with == or case".to_owned());
            }
            Test::BinaryTest(operator, left, right) => Condition::Binary(
                self.one_word(left)?,
                operator.to_string(),
                self.one_word(right)?,
            ),
        })
    }

    fn redirect(
        &mut self,
        redirect: &ast::IoRedirect,
        all: &mut Vec<Redirect>,
    ) -> Result<(), String> {
        use ast::IoFileRedirectKind as How;
        use ast::IoFileRedirectTarget as To;
        let (number, usual, target) = match redirect {
            ast::IoRedirect::OutputAndError(name, appends) => {
                return self.redirect_both(name, *appends, all);
            }
            ast::IoRedirect::HereString(number, word) => {
                let mut text = self.one_word(word)?;
                text.push(Piece::text("\n", true));
                (number, 0, Target::Text(text))
            }
            ast::IoRedirect::HereDocument(number, here) => {
                let mut text = here.doc.value.trim_start_matches(MASK);
                let text = match here.requires_expansion {
                    true => self.pieces(&mut text, Quoting::HereDocument, "")?,
                    false => vec![Piece::text(text, true)],
                };
                (number, 0, Target::Text(text))
            }
            ast::IoRedirect::File(number, how, to) => {
                let target = match (how, to) {
                    (How::ReadAndWrite, _) => {
                        return Err("<> is not supported; use < or >".to_owned());
                    }
                    (_, To::ProcessSubstitution(..)) => {
                        return Err(NO_PROCESS_SUBSTITUTION.to_owned());
                    }
                    (How::Read, To::Filename(name)) => Target::Read(self.one_word(name)?),
                    (_, To::Filename(name)) => Target::Write {
                        name: self.one_word(name)?,
                        appends: matches!(how, How::Append),
                    },
                    (_, To::Fd(source)) => Target::Copy(stream(*source)?),
                    (_, To::Duplicate(word)) => match word.value.parse() {
                        Ok(source) => Target::Copy(stream(source)?),
                        Err(_) if word.value == "-" => Target::Close,
                        Err(_) if number.is_none() && matches!(how, How::DuplicateOutput) => {
                            return self.redirect_both(word, false, all);
                        }
                        Err(_) => return Err(format!("{} is not a stream's number", word.value)),
                    },
                };
                (
                    number,
                    i32::from(!matches!(how, How::Read | How::DuplicateInput)),
                    target,
                )
            }
        };
        all.push(Redirect {
            stream: stream(number.unwrap_or(usual))?,
            target,
        });
        Ok(())
    }

    fn redirect_both(
        &mut self,
        name: &ast::Word,
        appends: bool,
        all: &mut Vec<Redirect>,
    ) -> Result<(), String> {
        let name = self.one_word(name)?;
        all.push(Redirect {
            stream: 1,
            target: Target::Write { name, appends },
        });
        all.push(Redirect {
            stream: 2,
            target: Target::Copy(1),
        });
        Ok(())
    }
}

fn stream(number: i32) -> Result<usize, String> {
    let stream = usize::try_from(number).ok().filter(|it| *it < STREAMS);
    stream.ok_or_else(|| format!("there is no stream {number}; use 0 to 9"))
}

fn line_of(command: &ast::Command) -> Option<usize> {
    let span = match command {
        ast::Command::Simple(simple) => {
            let first = simple
                .prefix
                .iter()
                .flat_map(|it| &it.0)
                .find_map(|item| match item {
                    Item::AssignmentWord(_, word)
                    | Item::IoRedirect(ast::IoRedirect::File(
                        _,
                        _,
                        ast::IoFileRedirectTarget::Filename(word),
                    )) => Some(word),
                    _ => None,
                });
            first.or(simple.word_or_name.as_ref())?.location()
        }
        ast::Command::Compound(compound, _) => compound.location(),
        ast::Command::Function(function) => function.fname.location(),
        ast::Command::ExtendedTest(test, _) => Some(test.loc.clone()),
    };
    span.map(|span| span.start.line)
}

/// An error comes with its line.
fn parse(text: &str) -> Result<ast::Program, (usize, String)> {
    let last_line = text.lines().count();
    guard::check_text(text).map_err(|message| (1, message))?;
    let options = ParserOptions {
        enable_extended_globbing: false,
        ..ParserOptions::default()
    };
    // The tokenizer never stops if the text ends on the line that opens a here-document.
    let padded = format!("{text}\n\n\n");
    let tokens = brush_parser::uncached_tokenize_str(&padded, &options.tokenizer_options());
    let mut tokens = tokens.map_err(|error| match &error {
        TokenizerError::UnterminatedSingleQuote(at)
        | TokenizerError::UnterminatedAnsiCQuote(at)
        | TokenizerError::UnterminatedDoubleQuote(at)
        | TokenizerError::UnterminatedBackquote(at) => {
            (at.line, "a quote is never closed".to_owned())
        }
        _ => (last_line, format!("syntax error: {error}")),
    })?;
    guard::check_nesting(&tokens)?;
    guard::mask(&mut tokens);
    guard::fill_empty_lists(&mut tokens);
    brush_parser::parse_tokens(&tokens, &options).map_err(|error| match error {
        ParseError::ParsingNear(at) if at.line <= last_line => {
            let line = text.lines().nth(at.line.saturating_sub(1)).unwrap_or("");
            (at.line, format!("syntax error in `{:.80}`", line.trim()))
        }
        _ => (
            last_line,
            "the script ends too soon; is a fi, done, esac or bracket missing?".to_owned(),
        ),
    })
}
