//! Factors a number of ranks into a grid that is as near a cube as can be.

/// `count` factors of `number`, largest first, with the least gap between largest and smallest.
/// Of several such, the one whose small factors are largest. `count` is at least one.
pub(super) fn factors(number: u32, count: usize) -> Vec<u32> {
    let small = (1..=number.isqrt()).filter(|&divisor| number.is_multiple_of(divisor));
    let mut divisors: Vec<_> = small.flat_map(|it| [it, number / it]).collect();
    divisors.sort_unstable();
    divisors.dedup();
    let mut search = Search {
        divisors: &divisors[1..],
        count,
        chosen: Vec::new(),
        best: Vec::new(),
        best_gap: u32::MAX,
    };
    search.extend(number);
    search.best.resize(count, 1);
    search.best
}

struct Search<'a> {
    /// All but 1, rising.
    divisors: &'a [u32],
    count: usize,
    chosen: Vec<u32>,
    best: Vec<u32>,
    best_gap: u32,
}

impl Search<'_> {
    fn extend(&mut self, rest: u32) {
        let left = (self.count - self.chosen.len()).min(32) as u32;
        let (largest, last) = (self.chosen.first().copied(), self.chosen.last().copied());
        // No factor that is still to come can make the smallest one larger than this.
        let smallest = match left {
            0 => last.unwrap_or(1),
            _ => (f64::from(rest).powf(f64::from(left).recip()) + 1e-6) as u32,
        };
        let gap = largest.unwrap_or(0).saturating_sub(smallest);
        if gap > self.best_gap {
            return;
        }
        if rest == 1 {
            // More factors above 1 come first: the ones that pad the rest are the smallest.
            let rank = |it: &[u32]| (it.len(), it.iter().rev().copied().collect::<Vec<_>>());
            if gap < self.best_gap || rank(&self.chosen) > rank(&self.best) {
                (self.best, self.best_gap) = (self.chosen.clone(), gap);
            }
            return;
        }
        let divisors = self.divisors.iter().copied();
        for factor in divisors.take_while(|&it| it <= last.unwrap_or(rest)) {
            if rest.is_multiple_of(factor) && factor.saturating_pow(left) >= rest {
                self.chosen.push(factor);
                self.extend(rest / factor);
                self.chosen.pop();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::factors;

    #[test]
    fn factors_are_as_even_as_the_number_allows() {
        assert_eq!(factors(1, 3), [1, 1, 1]);
        assert_eq!(factors(7, 2), [7, 1]);
        assert_eq!(factors(12, 1), [12]);
        // Dealing out primes, the largest first, would give 12 by 6.
        assert_eq!(factors(72, 2), [9, 8]);
        assert_eq!(factors(360, 3), [10, 6, 6]);
        assert_eq!(factors(5040, 3), [21, 16, 15]);
        assert_eq!(factors(16, 6), [2, 2, 2, 2, 1, 1]);
    }

    #[test]
    fn the_number_with_the_most_divisors_is_factored_exactly() {
        for count in [2, 5, 9, 14, 40] {
            let found = factors(2_095_133_040, count);
            assert_eq!(found.iter().product::<u32>(), 2_095_133_040);
            assert!(found.len() == count && found.is_sorted_by(|a, b| a >= b));
        }
    }
}
