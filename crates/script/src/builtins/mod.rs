//! The commands that the evaluator has of its own.

mod clock;
mod contents;
pub mod escapes;
mod files;
mod listing;
mod options;
mod printf;
pub mod state;
pub mod test;
mod text;

pub use self::options::Args;
use crate::expand::{Stop, UNKNOWN};
use crate::paths::is_modules_profile;
use crate::shell::{Outcome, Shell};

pub struct Builtin {
    pub name: &'static str,
    /// As [`Args::parse`] takes them. With none, every word is an operand.
    options: Option<&'static str>,
    run: fn(&mut Shell, &Args) -> Outcome,
}

const fn with(
    name: &'static str,
    options: &'static str,
    run: fn(&mut Shell, &Args) -> Outcome,
) -> Builtin {
    Builtin {
        name,
        options: Some(options),
        run,
    }
}

const fn raw(name: &'static str, run: fn(&mut Shell, &Args) -> Outcome) -> Builtin {
    Builtin {
        name,
        options: None,
        run,
    }
}

fn nothing(_: &mut Shell, _: &Args) -> Outcome {
    Ok(0)
}

/// Those that are programs elsewhere, and so can be a step or be spelt `/bin/…`.
static PROGRAMS: &[Builtin] = &[
    raw("[", test::bracket),
    with("basename", "", text::basename),
    with("cat", "", contents::cat),
    with(
        "cp",
        "r:recursive R a:archive f:force p v:verbose n:no-clobber",
        files::cp,
    ),
    with("date", "u:utc d=date I?iso-8601 R:rfc-email", clock::date),
    with("dirname", "", text::dirname),
    raw("echo", text::echo),
    with("env", "", text::printenv),
    raw("false", |_, _| Ok(1)),
    with("head", "n=lines c=bytes q:quiet", contents::head),
    with("hostname", "s:short f:fqdn", text::hostname),
    with(
        "ls",
        "1 a:all A:almost-all d:directory l h:human-readable r:reverse t",
        listing::ls,
    ),
    with("mkdir", "p:parents v:verbose", files::mkdir),
    with("mv", "f:force v:verbose n:no-clobber", files::mv),
    with("nproc", "", text::nproc),
    with("printenv", "", text::printenv),
    raw("printf", printf::printf),
    with("pwd", "L P", text::pwd),
    with("rm", "r:recursive R f:force v:verbose", files::rm),
    with("seq", "s=separator w:equal-width f=format", text::seq),
    with("sleep", "", clock::sleep),
    with("tail", "n=lines c=bytes q:quiet", contents::tail),
    with("tee", "a:append", contents::tee),
    raw("test", test::test),
    with("touch", "", files::touch),
    raw("true", nothing),
    with("wc", "l:lines w:words c:bytes", contents::wc),
];

/// Those that act on the shell itself.
static SPECIAL: &[Builtin] = &[
    raw(".", nothing),
    raw(":", nothing),
    with("break", "", state::break_loop),
    with("cd", "L P", state::cd),
    with("continue", "", state::continue_loop),
    raw("exit", state::exit),
    with("export", "n", state::export),
    raw("let", state::calculate),
    raw("ml", nothing),
    raw("module", nothing),
    with("read", "r", state::read),
    raw("set", state::set),
    with("shift", "", state::shift),
    raw("source", nothing),
    raw("ulimit", nothing),
    with("unset", "v", state::unset),
];

pub fn without_bin(name: &str) -> &str {
    name.strip_prefix("/bin/")
        .or_else(|| name.strip_prefix("/usr/bin/"))
        .unwrap_or(name)
}

/// Whether [`crate::run_builtin`] can run this, as it can `hostname` and `/bin/date`.
pub fn is_builtin(name: &str) -> bool {
    PROGRAMS.iter().any(|it| it.name == without_bin(name))
}

pub fn find(name: &str) -> Option<&'static Builtin> {
    let program = PROGRAMS.iter().find(|it| it.name == without_bin(name));
    program.or_else(|| SPECIAL.iter().find(|it| it.name == name))
}

impl Builtin {
    /// Refuses what is not supported, as far as the words are known.
    pub fn parse(&self, words: &[String]) -> Result<Args, String> {
        let args = match self.options {
            Some(options) => Args::parse(options, words),
            None => Ok(Args::operands(words)),
        };
        let checked = args.and_then(|args| self.check(&args).map(|()| args));
        checked.map_err(|reason| format!("{}: {reason}", self.name))
    }

    fn check(&self, args: &Args) -> Result<(), String> {
        let first = args.operands.first().map_or("", String::as_str);
        let is_known = |text: &&str| !text.contains(UNKNOWN);
        match self.name {
            "." | "source" if !is_modules_profile(first) => Err(format!(
                "only the modules profile can be sourced; copy what is needed of `{first}` into the script"
            )),
            "set" if args.operands.iter().all(|it| is_known(&it.as_str())) => {
                state::apply_flags(&mut Default::default(), &args.operands).map(drop)
            }
            "env" | "hostname" if !args.operands.is_empty() => {
                Err(format!("`{first}` is not supported here"))
            }
            "head" | "tail" => {
                let counts = [args.value('n'), args.value('c')].into_iter().flatten();
                counts
                    .filter(is_known)
                    .try_for_each(|it| contents::count(it, self.name).map(drop))
            }
            "date" => args
                .value('d')
                .filter(is_known)
                .map_or(Ok(()), |it| clock::moment(it).map(drop)),
            "printf" if is_known(&first) => printf::check_format(first),
            _ => Ok(()),
        }
    }

    pub fn run(&self, shell: &mut Shell, args: &Args) -> Outcome {
        (self.run)(shell, args).map_err(|stop| match stop {
            Stop::Error(reason) => Stop::Error(format!("{}: {reason}", self.name)),
            other => other,
        })
    }
}

/// Goes on past an operand that fails, and then fails.
fn for_each<'a>(
    shell: &Shell,
    command: &str,
    names: impl IntoIterator<Item = &'a String>,
    mut act: impl FnMut(&str) -> std::io::Result<()>,
) -> Outcome {
    let mut code = None;
    for name in names {
        match act(name) {
            Ok(()) => code = code.or(Some(0)),
            Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => {
                return Err(error.into());
            }
            Err(error) => {
                shell.complain(&format!(
                    "{command}: {}",
                    crate::shell::files::describe(name, &error)
                ));
                code = Some(1);
            }
        }
    }
    code.ok_or_else(missing_operand)
}

fn missing_operand() -> Stop {
    Stop::Error("missing operand".to_owned())
}
