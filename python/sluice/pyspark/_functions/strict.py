"""Spark's exp and log are fdlibm's, through Java's StrictMath. The engine's often differ in a digit."""

from sluice.pyspark._values import fill, let


def log(x: str) -> str:
    def reduced(k: str, f: str) -> str:
        def series(s: str, z: str, w: str) -> str:
            odd = f"{z} * (6.666666666666735130e-01 + {w} * (2.857142874366239149e-01 + {w} * "
            odd += f"(1.818357216161805012e-01 + {w} * 1.479819860511658591e-01)))"
            even = (
                f"{w} * (3.999999999940941908e-01 + {w} * (2.222219843214978396e-01 "
                f"+ {w} * 1.531383769920937332e-01))"
            )
            return fill(
                "@0 * 6.93147180369123816490e-01 - (CASE WHEN @1 >= 0.38e0 OR @1 < -0.29e0 "
                "THEN 0.5e0 * @1 * @1 - (@2 * (0.5e0 * @1 * @1 + @3) + @0 * 1.90821492927058770002e-10) "
                "ELSE @2 * (@1 - @3) - @0 * 1.90821492927058770002e-10 END - @1)",
                *(k, f, s, f"({odd} + {even})"),
            )

        return let(
            lambda s: series(s, f"({s} * {s})", f"(({s} * {s}) * ({s} * {s}))"),
            f"({f} / (2 + {f}))",
            inline=0,
        )

    sql = let(
        lambda k: let(lambda f: reduced(k, f), f"({x} / pow(2, {k}) - 1)", inline=0),
        f"round(log2({x}))",
        inline=0,
    )
    return f"CASE WHEN {x} BETWEEN 1e-300 AND 1e300 THEN {sql} WHEN {x} > 0 THEN ln({x}) END"


def exp(x: str) -> str:
    def reduced(k: str) -> str:
        high, low = f"({x} - {k} * 6.93147180369123816490e-01)", f"({k} * 1.90821492927058770002e-10)"

        def series(r: str) -> str:
            t = f"({r} * {r})"
            tail = (
                f"(6.61375632143793436117e-05 + {t} * (-1.65339022054652515390e-06 "
                f"+ {t} * 4.13813679705723846039e-08))"
            )
            c = (
                f"({r} - {t} * (1.66666666666666019037e-01 + {t} * "
                f"(-2.77777777770155933842e-03 + {t} * {tail})))"
            )
            return fill("(1 - ((@0 - (@1 * @2) / (2 - @2)) - @3)) * pow(2, @4)", low, r, c, high, k)

        return let(series, f"({high} - {low})", inline=0)

    sql = let(reduced, f"round({x} * 1.44269504088896338700e+00)", inline=0)
    return f"(CASE WHEN abs({x}) < 700 THEN {sql} ELSE exp({x}) END)"
