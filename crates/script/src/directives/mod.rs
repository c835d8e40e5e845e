//! Reads `#SBATCH` and `#PBS` lines.
