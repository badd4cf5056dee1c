// The reliability of an index, as `index_reliability` in `selection/index.py` gives it.

const LEAST_EIGENVALUE = 0.05;

/** A function of a clone's place. With `isTrusted`, a trait that fails validation counts as unknown. */
export function indexReliability(weighted, correlations) {
  const names = weighted.map((term) => term.trait);
  const [genetic, residual] = ["genetic", "residual"].map((column) => bentCorrelations(names, correlations, column));
  const weights = Float64Array.from(weighted, (term) => term.weight);
  const variance = quadraticForm(genetic, weights);
  const missed = new Float64Array(names.length);
  const noise = new Float64Array(names.length);
  const within = (share) => Math.min(1, Math.max(0, share));
  return (at, { isTrusted = false } = {}) => {
    for (let trait = 0; trait < names.length; trait++) {
      const term = weighted[trait];
      const r = isTrusted && term.fails_validation[at] ? 0 : within(term.reliability[at] ?? NaN);
      missed[trait] = weights[trait] * (1 - r);
      noise[trait] = weights[trait] * Math.sqrt(r * (1 - r));
    }
    return within(1 - (quadraticForm(genetic, missed) + quadraticForm(residual, noise)) / variance);
  };
}

/** x′Ax, for a symmetric A. */
function quadraticForm(matrix, x) {
  let sum = 0;
  for (let a = 0; a < x.length; a++) {
    const row = matrix[a];
    let before = 0;
    for (let b = 0; b < a; b++) before += row[b] * x[b];
    sum += x[a] * (2 * before + row[a] * x[a]);
  }
  return sum;
}

function identityMatrix(size) {
  return Array.from({ length: size }, (_, a) => Float64Array.from({ length: size }, (_, b) => Number(a === b)));
}

/** Correlations that were estimated a pair at a time are bent until they can all hold at once. */
function bentCorrelations(names, correlations, column) {
  const matrix = identityMatrix(names.length);
  for (const pair of correlations) {
    const [a, b] = [names.indexOf(pair.trait_a), names.indexOf(pair.trait_b)];
    if (a >= 0 && b >= 0 && pair[column] !== null) matrix[a][b] = matrix[b][a] = pair[column];
  }
  const { values, vectors } = symmetricEigen(matrix);
  const bent = vectors.map((one) => vectors.map((other) =>
    values.reduce((sum, value, at) => sum + one[at] * Math.max(value, LEAST_EIGENVALUE) * other[at], 0)));
  return bent.map((row, a) => Float64Array.from(row, (value, b) => value / Math.sqrt(bent[a][a] * bent[b][b])));
}

/** By Jacobi's rotations, which overwrite `matrix`. The vectors are columns. */
function symmetricEigen(matrix) {
  const size = matrix.length;
  const vectors = identityMatrix(size);
  for (let sweep = 0, isDiagonal = false; sweep < 50 && !isDiagonal; sweep++) {
    isDiagonal = true;
    for (let a = 0; a < size; a++) {
      for (let b = a + 1; b < size; b++) {
        if (Math.abs(matrix[a][b]) < 1e-15) continue;
        isDiagonal = false;
        const angle = Math.atan((2 * matrix[a][b]) / (matrix[b][b] - matrix[a][a])) / 2;
        const cos = Math.cos(angle);
        const sin = Math.sin(angle);
        for (const row of [...matrix, ...vectors]) {
          const first = row[a];
          row[a] = cos * first - sin * row[b];
          row[b] = sin * first + cos * row[b];
        }
        for (let at = 0; at < size; at++) {
          const first = matrix[a][at];
          matrix[a][at] = cos * first - sin * matrix[b][at];
          matrix[b][at] = sin * first + cos * matrix[b][at];
        }
        matrix[a][b] = matrix[b][a] = 0;
      }
    }
  }
  return { values: matrix.map((row, at) => row[at]), vectors };
}
