//! Every routine of the table, on arguments that are made up from its parameters' names.

use gangway_abi::blas::{Routine, routines};
use gangway_blas::routines::{Arena, Bound, Refusal, Value};
use gangway_blas::{Blas, Team};
use gangway_wire::hpl::BlasName;

struct Dice(u64);

impl Dice {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1);
        (self.0 >> 33) as usize % limit
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// From -1 to 1.
    fn real(&mut self) -> f64 {
        self.below(2049) as f64 / 1024.0 - 1.0
    }
}

/// A call that is in order, and the numbers in its memory.
#[derive(Clone)]
struct Case {
    routine: &'static Routine,
    arguments: Vec<Value>,
    cells: Vec<f64>,
}

impl Case {
    fn new(routine: &'static Routine, sizes: &[i32], dice: &mut Dice) -> Self {
        let largest = *sizes.iter().max().unwrap();
        let (stride, width) = (largest + 7, width(routine));
        let is_solver = routine.name.ends_with("sv") || routine.name.ends_with("sm");
        let mut cells = Vec::new();
        let arguments = routine.params.iter().map(|param| {
            let flags: Vec<_> = param.choices().map(|flag| flag.value).collect();
            match param.name.as_str() {
                _ if !flags.is_empty() => Value::Int(dice.pick(&flags)),
                name if param.c_type.ends_with('*') => {
                    let start = cells.len();
                    let is_vector = matches!(name, "x" | "y");
                    let len = stride * if is_vector { 3 } else { largest };
                    // A triangle of ones has a tame inverse.
                    let near_one = is_solver && name.starts_with('a');
                    cells.extend((0..len).map(|_| match near_one {
                        true => 1.0 + dice.real() / f64::from(stride),
                        false => dice.real(),
                    }));
                    Value::Int((start * width) as i32)
                }
                "k" if routine.name.ends_with('v') => Value::Int(dice.pick(&[0, 1, 3])),
                "kl" | "ku" => Value::Int(dice.pick(&[0, 1, 3])),
                "m" | "n" | "k" => Value::Int(dice.pick(sizes)),
                "incx" | "incy" => Value::Int(dice.pick(&[1, 1, -1, 2, -3])),
                "lda" | "ldb" | "ldc" => Value::Int(stride),
                _ => Value::Real(dice.pick(&[0.0, 1.0, -1.0, 0.5, -1.25, 2.0])),
            }
        });
        Self {
            routine,
            arguments: arguments.collect(),
            cells,
        }
    }

    fn named(name: &str) -> Self {
        let routine = routines().iter().find(|it| it.name == name).unwrap();
        Self::new(routine, &[4], &mut Dice(1))
    }

    fn with(mut self, name: &str, value: i32) -> Self {
        let index = self.routine.params.iter().position(|it| it.name == name);
        self.arguments[index.unwrap()] = Value::Int(value);
        self
    }

    /// The numbers in memory afterwards, and then any result.
    fn run(&self, blas: &Blas, team: &Team) -> Result<Vec<f64>, Refusal> {
        match width(self.routine) {
            4 => self.run_on(self.cells.iter().map(|&it| it as f32).collect(), blas, team),
            _ => self.run_on(self.cells.clone(), blas, team),
        }
    }

    fn run_on<T: Copy + Into<f64> + From<f32>>(
        &self,
        cells: Vec<T>,
        blas: &Blas,
        team: &Team,
    ) -> Result<Vec<f64>, Refusal> {
        const FENCE: usize = 64;
        let fence = [T::from(777.0); FENCE];
        let mut memory = [&fence, &cells[..], &fence].concat();
        let (start, size) = (memory[FENCE..].as_mut_ptr(), size_of_val(&cells[..]));
        // SAFETY: the cells between the fences, which nothing else uses during the call.
        let arena = unsafe { Arena::new(start.cast(), size) };
        let bound = Bound::new(blas, self.routine).unwrap();
        let result = bound.call(arena, team, &self.arguments);
        let mut numbers: Vec<f64> = memory.into_iter().map(Into::into).collect();
        let mut fences = numbers.split_off(FENCE + cells.len());
        fences.extend(numbers.drain(..FENCE));
        assert_eq!(fences, [777.0; 2 * FENCE], "{}", self.describe());
        let is_untouched = numbers
            .iter()
            .copied()
            .eq(cells.into_iter().map(Into::into));
        assert!(result.is_ok() || is_untouched, "{}", self.describe());
        numbers.extend(result?.map(|value| match value {
            Value::Int(index) => index.into(),
            Value::Real(value) => value,
        }));
        Ok(numbers)
    }

    fn describe(&self) -> String {
        format!("{}{:?}", self.routine.name, self.arguments)
    }

    fn agrees(&self, one: (&Blas, &Team), other: (&Blas, &Team)) {
        let tolerance = if width(self.routine) == 4 {
            2e-3
        } else {
            1e-11
        };
        let [one, other] = [one, other].map(|(blas, team)| self.run(blas, team).unwrap());
        for (one, other) in one.into_iter().zip(other) {
            let is_close = (one - other).abs() <= tolerance * one.abs().max(1.0);
            assert!(is_close, "{one} and {other} from {}", self.describe());
        }
    }
}

/// The bytes of each number in its arrays.
fn width(routine: &Routine) -> usize {
    let is_single = routine.params.iter().any(|it| it.c_type.contains("float"));
    if is_single { 4 } else { 8 }
}

fn built_in() -> Blas {
    Blas::load(Some(BlasName::Faer)).unwrap()
}

fn libraries() -> Vec<Blas> {
    let names = [BlasName::OpenBlas, BlasName::Mkl, BlasName::Blis].into_iter();
    let loaded = names.map(|name| Blas::load(Some(name)));
    (loaded.filter_map(|it| it.inspect_err(|why| eprintln!("skipped: {why}")).ok())).collect()
}

#[test]
fn the_plain_routines_agree_with_each_library() {
    let (plain, alone, mut dice) = (built_in(), Team::new(1).unwrap(), Dice(7));
    for library in libraries() {
        for routine in routines().iter().flat_map(|routine| [routine; 100]) {
            let case = Case::new(routine, &[0, 1, 2, 5, 9, 17], &mut dice);
            case.agrees((&plain, &alone), (&library, &alone));
        }
    }
}

/// The sizes pass the plain routines' tile, and what is worth a second thread.
#[test]
fn tiles_and_threads_change_no_result() {
    let (plain, libraries, mut dice) = (built_in(), libraries(), Dice(11));
    let [alone, three] = [1, 3].map(|threads| Team::new(threads).unwrap());
    let is_level3 = |routine: &&Routine| {
        let has = |name| routine.params.iter().any(|param| param.name == name);
        routine.name.starts_with('d') && (has("ldb") || has("ldc"))
    };
    for routine in routines().iter().filter(is_level3).flat_map(|it| [it; 8]) {
        let case = Case::new(routine, &[130, 401, 401], &mut dice);
        case.agrees(
            (&plain, &three),
            (libraries.first().unwrap_or(&plain), &alone),
        );
        for library in &libraries {
            case.agrees((library, &three), (library, &alone));
        }
    }
}

#[test]
fn no_integer_leads_a_call_outside_its_memory() {
    let (alone, mut dice) = (Team::new(1).unwrap(), Dice(13));
    let wild = [
        i32::MIN,
        -(1 << 29),
        -8,
        -1,
        0,
        1,
        2,
        4,
        24,
        1 << 29,
        1 << 30,
        i32::MAX,
    ];
    for blas in libraries().into_iter().chain([built_in()]) {
        let mut refused = 0;
        for routine in routines().iter().flat_map(|routine| [routine; 300]) {
            let mut case = Case::new(routine, &[0, 1, 3], &mut dice);
            let end = (case.cells.len() * width(routine)) as i32;
            for _ in 0..2 {
                let index = dice.below(case.arguments.len());
                let near_end = end - 8 * dice.below(12) as i32;
                let choices = [dice.pick(&wild), dice.pick(&wild), near_end];
                // An increment of 0 lets any length fit, and that only takes long.
                let is_length = routine.params[index].name == "n" && routine.params[0].name == "n";
                if let Value::Int(value) = &mut case.arguments[index] {
                    *value = dice
                        .pick(&choices)
                        .min(if is_length { 9999 } else { i32::MAX });
                }
            }
            refused += usize::from(case.run(&blas, &alone).is_err());
        }
        assert!((5000..19000).contains(&refused), "{refused} were refused");
    }
}

#[test]
fn a_refusal_names_the_routine_and_the_argument() {
    let (blas, alone) = (built_in(), Team::new(1).unwrap());
    let refusals = [
        ("dgemm", "ldb", 3, "is 3, but must be at least 4"),
        ("sgemm", "k", -1, "is -1, but must not be negative"),
        ("dgemv", "incy", 0, "must not be 0"),
        (
            "dgemv",
            "layout",
            0,
            "is 0, but must be CblasRowMajor or CblasColMajor",
        ),
        (
            "strsm",
            "side",
            -i32::from(b'x'),
            "is 'x', but must be 'L' or 'R'",
        ),
        ("daxpy", "y", 4, "is at 0x4, not at a multiple of 8"),
        (
            "dspr",
            "ap",
            -8,
            "spans 10 numbers from address 0xfffffff8, which passes the end of memory",
        ),
    ];
    for (routine, argument, value, fault) in refusals {
        let refusal = Case::named(routine)
            .with(argument, value)
            .run(&blas, &alone);
        let expected = format!("{routine}: argument {argument} {fault}");
        assert_eq!(refusal.unwrap_err().to_string(), expected);
    }
}

/// Given this, OpenBLAS would write past the end of its own buffer.
#[test]
fn a_very_long_strided_vector_is_kept_from_the_library() {
    const LEN: usize = 36 << 20;
    let routine = routines().iter().find(|it| it.name == "stbmv").unwrap();
    let (blas, alone) = (Blas::load(None).unwrap(), Team::new(1).unwrap());
    let mut memory = vec![3.0_f32; 2 * LEN];
    // SAFETY: the vector's own cells, which nothing else uses during the call.
    let arena = unsafe { Arena::new(memory.as_mut_ptr().cast(), 8 * LEN) };
    use gangway_abi::blas::{COLUMN_MAJOR, NO_TRANSPOSE, NON_UNIT, UPPER};
    let (n, x) = (LEN as i32, 4 * LEN as i32);
    let arguments = [
        COLUMN_MAJOR,
        UPPER,
        NO_TRANSPOSE,
        NON_UNIT,
        n,
        0,
        0,
        1,
        x,
        -1,
    ];
    let bound = Bound::new(&blas, routine).unwrap();
    bound
        .call(arena, &alone, &arguments.map(Value::Int))
        .unwrap();
    assert_eq!(memory[LEN - 1..][..2], [3.0, 9.0]);
    assert_eq!(memory.last(), Some(&9.0));
}
