//! Fits `serial + parallel / n + communication × growth(n)` to measured times, with no term negative.

/// The worst miss, as a share of the measured time, with which a curve is still extended.
const TOLERANCE: f64 = 0.1;
/// How much a further term must lower the typical miss to be kept. Less is likely to be noise.
const PRICE_OF_A_TERM: f64 = 0.003;
/// Communication has two shapes with which to follow noise, and bends a forecast most.
const PRICE_OF_COMMUNICATION: f64 = 0.007;

/// How the cost of communication rises with the ranks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Growth {
    /// As in a tree: log₂ n.
    Logarithmic,
    /// As when one rank talks to all the others: n − 1.
    Linear,
}

#[derive(Clone, Copy, Debug)]
pub struct Curve {
    pub serial: f64,
    pub parallel: f64,
    pub communication: f64,
    pub growth: Growth,
    /// How many sizes it was fitted to.
    pub sizes: usize,
    /// As a share of the measured time.
    pub worst_miss: f64,
}

impl Growth {
    /// What multiplies each of a curve's three terms.
    fn factors(self, ranks: f64) -> [f64; 3] {
        let growth = match self {
            Self::Logarithmic => ranks.log2(),
            Self::Linear => ranks - 1.0,
        };
        [1.0, 1.0 / ranks, growth]
    }
}

impl Curve {
    /// `points` are distinct numbers of ranks, each with its seconds, which are above zero.
    pub fn fit(points: &[(u32, f64)]) -> Option<Self> {
        // A curve with a term for each point passes through any points, so one point is kept to test it.
        let choices: &[&[usize]] = match points.len() {
            0 | 1 => return None,
            2 => &[&[0], &[1], &[0, 1]],
            3 => &[&[0], &[1], &[0, 1], &[0, 2], &[1, 2]],
            _ => &[&[0], &[1], &[0, 1], &[0, 2], &[1, 2], &[0, 1, 2]],
        };
        let growths = [Growth::Logarithmic, Growth::Linear];
        (choices.iter())
            .flat_map(|terms| growths.map(|growth| Self::with_terms(points, terms, growth)))
            .flatten()
            .min_by(|(one, _), (other, _)| one.total_cmp(other))
            .map(|(_, curve)| curve)
    }

    /// Least squares on relative misses, so that the slow sizes do not drown the fast. Also gives a score.
    fn with_terms(points: &[(u32, f64)], terms: &[usize], growth: Growth) -> Option<(f64, Self)> {
        let row =
            |&(ranks, seconds): &(u32, f64)| growth.factors(ranks.into()).map(|it| it / seconds);
        let rows: Vec<_> = points.iter().map(row).collect();
        let equation = |&one: &usize| {
            let product = |&other: &usize| rows.iter().map(|row| row[one] * row[other]).sum();
            let right = rows.iter().map(|row| row[one]).sum();
            terms.iter().map(product).chain([right]).collect()
        };
        let mut weights = [0.0; 3];
        for (&term, weight) in terms
            .iter()
            .zip(solve(terms.iter().map(equation).collect()))
        {
            weights[term] = Some(weight).filter(|it| it.is_finite() && *it > 0.0)?;
        }
        let misses = rows.iter().map(|row| (dot(*row, weights) - 1.0).abs());
        let typical = (misses.clone().map(|it| it * it).sum::<f64>() / rows.len() as f64).sqrt();
        let [serial, parallel, communication] = weights;
        let curve = Self {
            serial,
            parallel,
            communication,
            growth,
            sizes: points.len(),
            worst_miss: misses.fold(0.0, f64::max),
        };
        let price = PRICE_OF_A_TERM * terms.len() as f64
            + PRICE_OF_COMMUNICATION * f64::from(communication > 0.0);
        Some((typical + price, curve))
    }

    pub fn seconds(&self, ranks: f64) -> f64 {
        let weights = [self.serial, self.parallel, self.communication];
        dot(self.growth.factors(ranks), weights)
    }

    /// Why it says nothing of sizes that were not measured, if so.
    pub fn doubt(&self) -> Option<&'static str> {
        match self.sizes {
            ..=2 => Some("two sizes cannot test a curve"),
            _ if self.worst_miss > TOLERANCE => Some("the times do not follow it"),
            _ => None,
        }
    }
}

fn dot(one: [f64; 3], other: [f64; 3]) -> f64 {
    one.iter().zip(other).map(|(a, b)| a * b).sum()
}

/// Gauss-Jordan, on rows that end with their right-hand side. Normal equations need no pivoting.
fn solve(mut rows: Vec<Vec<f64>>) -> Vec<f64> {
    let count = rows.len();
    for column in 0..count {
        let pivot: Vec<_> = rows[column]
            .iter()
            .map(|it| it / rows[column][column])
            .collect();
        for row in &mut rows {
            let factor = row[column];
            for (entry, part) in row.iter_mut().zip(&pivot) {
                *entry -= factor * part;
            }
        }
        rows[column] = pivot;
    }
    rows.iter().map(|row| row[count]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fitted(sizes: &[u32], time: impl Fn(f64) -> f64) -> Option<Curve> {
        let points: Vec<_> = sizes.iter().map(|&n| (n, time(n.into()))).collect();
        Curve::fit(&points)
    }

    #[test]
    fn known_curves_are_recovered() {
        for (weights, growth) in [
            ([5.0, 100.0, 0.0], Growth::Logarithmic),
            ([0.0, 100.0, 0.0], Growth::Logarithmic),
            ([7.0, 0.0, 0.0], Growth::Logarithmic),
            ([4.0, 100.0, 3.0], Growth::Logarithmic),
            ([4.0, 100.0, 0.5], Growth::Linear),
        ] {
            let curve = fitted(&[1, 2, 4, 8, 16, 32], |n| dot(growth.factors(n), weights)).unwrap();
            let found = [curve.serial, curve.parallel, curve.communication];
            let is_near = found.iter().zip(weights).all(|(a, b)| (a - b).abs() < 1e-6);
            assert!(is_near && curve.growth == growth, "{curve:?}");
            assert_eq!(curve.doubt(), None);
        }
    }

    #[test]
    fn a_little_noise_moves_the_forecast_a_little() {
        let noise = |n: f64| [1.02, 0.98][n.log2() as usize % 2];
        let curve = fitted(&[1, 2, 4, 8, 16], |n| (5.0 + 100.0 / n) * noise(n)).unwrap();
        let miss = curve.seconds(32.0) / (5.0 + 100.0 / 32.0) - 1.0;
        assert!(miss.abs() < 0.1 && curve.doubt().is_none(), "{curve:?}");
    }

    #[test]
    fn a_few_milliseconds_are_not_taken_for_communication() {
        let curve = Curve::fit(&[(1, 1.066), (2, 0.565), (3, 0.411)]).unwrap();
        assert_eq!(curve.communication, 0.0, "{curve:?}");
    }

    #[test]
    fn few_points_get_few_terms_and_two_are_not_trusted() {
        let time = |n: f64| 4.0 + 100.0 / n + 3.0 * n.log2();
        assert!(fitted(&[4], time).is_none());
        let two = fitted(&[1, 2], time).unwrap();
        assert!(two.communication == 0.0 && two.doubt().is_some());
        let three = fitted(&[1, 2, 4], time).unwrap();
        assert!([three.serial, three.parallel, three.communication].contains(&0.0));
    }

    #[test]
    fn times_that_no_curve_explains_give_no_negative_term_and_are_doubted() {
        let superlinear = fitted(&[1, 2, 4, 8], |n| 100.0 / n.powf(1.5)).unwrap();
        let erratic = Curve::fit(&[(1, 10.0), (2, 2.0), (4, 9.0), (8, 1.0)]).unwrap();
        for curve in [superlinear, erratic] {
            assert!(curve.serial.min(curve.parallel).min(curve.communication) >= 0.0);
            assert_eq!(curve.doubt(), Some("the times do not follow it"));
        }
    }
}
