"""The whole experiment, on the standard library alone."""

from math import copysign, sqrt

DIVERSITY = 0.25  # a
PERTURBATION = 0.125  # eta


def plant(x, u):
    return 0.5 * x + u


def rollout(gain, start, steps):
    positions = [start]
    for _ in range(steps):
        positions.append(plant(positions[-1], gain * positions[-1]))
    return positions


def dot(left, right):
    return sum(p * q for p, q in zip(left, right, strict=True))


def rmse(left, right):
    errors = [p - q for p, q in zip(left, right, strict=True)]
    return sqrt(dot(errors, errors) / len(errors))


# 1. Collect. The learner knows its commands, and misreads each next position.
xs, us, changes = [], [], []
for x in (-1, -0.5, 0.5, 1):
    for v in (-1, 1):
        u = 0.25 * x + DIVERSITY * v
        reading = plant(x, u) + PERTURBATION * copysign(1, x) * v
        xs.append(x)
        us.append(u)
        changes.append(reading - x)

# 2. Fit the inverse model, by solving the 2x2 normal equations.
xx, xd, dd = dot(xs, xs), dot(xs, changes), dot(changes, changes)
determinant = xx * dd - xd * xd
if determinant <= 1e-12 * xx * dd:
    raise ValueError("rank deficient: the change never varies independently of x")
beta_x = (dd * dot(xs, us) - xd * dot(changes, us)) / determinant
beta_change = (xx * dot(changes, us) - xd * dot(xs, us)) / determinant


def inverse(x, change):
    return beta_x * x + beta_change * change


# 3. Label. Only positions are taken from the expert.
states, labels = [], []
for start in (-0.8, 0.8):
    seen = rollout(-0.25, start, 4)
    for t in range(4):
        states.append(seen[t])
        labels.append(inverse(seen[t], seen[t + 1] - seen[t]))

# 4. Fit the policy.
gain = dot(states, labels) / dot(states, states)

# 5. Execute, and only now consult the expert's actions.
learned, reference = rollout(gain, 1, 8), rollout(-0.25, 1, 8)
training = rmse(map(inverse, xs, changes, strict=True), us)
fit = rmse([gain * x for x in states], labels)
audit = rmse(labels, [-0.25 * x for x in states])

print(f"inverse coefficients: {beta_x:z.6f}, {beta_change:z.6f}")
print(f"inverse training RMSE: {training:.6f} m")
print(f"inferred action at x=0.8: {labels[states.index(0.8)]:z.6f} m")
print(f"policy gain: {gain:z.6f}; fit RMSE: {fit:.6f} m")
print(f"inferred-label audit RMSE: {audit:.6f} m")
print(f"final positions: {learned[-1]:.6f}, {reference[-1]:.6f} m")
print(f"trajectory RMSE: {rmse(learned, reference):.6f} m")
