"""Random multigraphs, and random queries that are well typed and have one right answer."""

from itertools import count

from tests.cypher.oracle import Store

NODE, EDGE, PATH, EDGES, INT, FLOAT, TEXT, TRUTH, INTS = [
    "node",
    "edge",
    "path",
    "edges",
    "int",
    "float",
    "text",
    "truth",
    "ints",
]
PROPERTIES = {INT: "n", FLOAT: "f", TEXT: "s"}


def random_store(random):
    """Small, with loops, parallel edges and missing values. Floats are halves, so that sums are exact."""

    def properties(whole):
        values = {
            "n": random.randint(-2, 3),
            "f": random.randint(-3, 4) / 2,
            "s": random.choice(["a", "ab", ""]),
        }
        return {key: value for key, value in values.items() if whole or random.random() < 0.85}

    store = Store(directed=random.random() < 0.85)
    for number in range(random.randint(2, 5)):
        store.add_node(set(random.sample("AB", random.randint(0, 2))), properties(not number))
    for number in range(random.randint(2, 6)):
        store.add_edge(*random.choices(store.nodes, k=2), random.choice("SST"), properties(not number))
    return store


class Writer:
    def __init__(self, random):
        self.random, self.numbers, self.scope = random, count(), {}
        self.in_order = False

    def query(self):
        clauses = [self.match(optional=self.chance(0.05))]
        for _ in range(self.random.choice([0, 0, 1, 1, 2])):
            clauses.append(self.random.choice([self.match, self.match, self.unwind, self.projection])())
        return " ".join([*clauses, self.projection("RETURN")])

    def chance(self, share):
        return self.random.random() < share

    def new(self, type):
        self.scope[name := f"v{next(self.numbers)}"] = type
        return name

    def named(self, *types):
        return [name for name, type in self.scope.items() if type in types]

    def node(self, fresh=True):
        old = self.named(NODE)
        name = (
            self.random.choice(old)
            if old and self.chance(0.4)
            else self.new(NODE)
            if fresh and self.chance(0.85)
            else ""
        )
        label = self.random.choice([":A", ":B", ":A:B", ":A|B"]) if self.chance(0.15) else ""
        return f"({name}{label}{' {n: 1}' * self.chance(0.04)})"

    def edge(self, fresh=True, reused=(), star=None):
        star = star or (
            self.random.choice(["*0..1", "*1..2", "*2", "*..3", "*2..3"]) if self.chance(0.2) else ""
        )
        name = self.new(EDGES if star else EDGE) if fresh and self.chance(0.7) else ""
        if reused and not star and not name and self.chance(0.4):
            name = reused.pop()
        type = self.random.choice([":S", ":T", ":S|T"]) if self.chance(0.25) else ""
        left, right = self.random.choice([("-", "->"), ("-", "->"), ("<-", "-"), ("-", "-")])
        return f"{left}[{name}{type}{star}]{right}"

    def path(self, length, fresh=True, reused=()):
        return self.node(fresh) + "".join(self.edge(fresh, reused) + self.node(fresh) for _ in range(length))

    def match(self, optional=None):
        word = "OPTIONAL MATCH" if (self.chance(0.35) if optional is None else optional) else "MATCH"
        if self.chance(0.07):
            path = self.node() + self.edge(star=self.random.choice(["*", "*0..", "*..2"])) + self.node()
            return f"{word} {self.new(PATH)} = allShortestPaths({path})"
        reused = self.named(EDGE)
        lengths = self.random.choice([[0], [1], [1], [2], [2], [3], [1, 1], [0, 0], [1, 0]])
        paths = [self.path(length, True, reused) for length in lengths]
        paths = [f"{self.new(PATH)} = {path}" if self.chance(0.2) else path for path in paths]
        terms = [self.condition() for _ in range(self.random.choice([0, 0, 1, 1, 2]))]
        return f"{word} {', '.join(paths)}" + f" WHERE {' AND '.join(terms)}" * bool(terms)

    def condition(self):
        """Often of the kinds that a planner moves into the search."""
        owners, sign = self.named(NODE, EDGE), self.random.choice(["<", "<=", "=", "=", "<>", ">=", ">"])
        key = self.random.choice("nnfs")
        if self.named(EDGES) and self.chance(0.4):
            e = self.random.choice(self.named(EDGES))
            return f"all(i IN range(0, size({e}) - 2) WHERE {e}[i].{key} {sign} {e}[i + 1].{key})"
        if self.named(NODE) and self.chance(0.15):
            node, other = self.random.choices(self.named(NODE), k=2)
            return self.random.choice([f"{node}.n IN {self.value(INTS, 1)}", f"{node} IN [{other}, {other}]"])
        if owners and self.chance(0.5):
            left, right = (f"{self.random.choice(owners)}.{key}" for _ in range(2))
            forms = ["{} {} {}"] * 2 + ["{} {} {} + 1", "{} {} 0.5 * {}", "{0} - {2} {1} 1"] * (key != "s")
            return self.random.choice(forms).format(left, sign, right)
        return self.value(TRUTH, 2)

    def unwind(self):
        sources = [(self.value(INTS, 1), INT), *((name, EDGE) for name in self.named(EDGES))]
        source, type = self.random.choice(sources + [(f"nodes({name})", NODE) for name in self.named(PATH)])
        return f"UNWIND {source} AS {self.new(type)}"

    def projection(self, word="WITH"):
        items = [(name, type) for name, type in self.scope.items() if self.chance(0.4)]
        types = self.random.choices([INT, FLOAT, TEXT, TRUTH, INTS], k=self.random.choice([0, 0, 1, 2]))
        items += [(self.value(type, 2), type) for type in types]
        if self.chance(0.5) or not items:
            items = items[: self.random.randint(0, 2)] + [
                self.total() for _ in range(self.random.randint(1, 2))
            ]
        self.scope = {}
        text = f"{word} {'DISTINCT ' * self.chance(0.2)}"
        text += ", ".join(f"{value} AS {self.new(type)}" for value, type in items)
        self.in_order = self.chance(0.3)
        if self.in_order:
            names = self.random.sample(list(self.scope), len(self.scope))
            text += " ORDER BY " + ", ".join(name + " DESC" * self.chance(0.5) for name in names)
            text += " SKIP 1" * self.chance(0.3) + f" LIMIT {self.random.randint(1, 4)}" * self.chance(0.6)
        return text + (f" WHERE {self.value(TRUTH, 1)}" if word == "WITH" and self.chance(0.3) else "")

    def total(self):
        distinct, type = "DISTINCT " * self.chance(0.35), self.random.choice([INT, FLOAT])
        anything = self.random.choice([*self.scope, self.value(TEXT, 0)])
        ordered = self.random.choice([INT, FLOAT, TEXT, INTS, TRUTH])
        return self.random.choice(
            [
                *[("count(*)", INT)] * 3,
                (f"count({distinct}{anything})", INT),
                (f"count(DISTINCT {anything})", INT),
                (f"size(collect({distinct}{anything}))", INT),
                (f"sum({distinct}{self.value(type, 1)})", type),
                (f"avg({distinct}{self.value(type, 0)}) > 0.3", TRUTH),
                (f"{self.random.choice(['min', 'max'])}({self.value(ordered, 1)})", ordered),
            ]
        )

    def value(self, type, depth):
        leaves = self.named(type) + [
            f"{name}.{PROPERTIES[type]}" for name in self.named(NODE, EDGE) if type in PROPERTIES
        ]
        constants = {
            INT: ["0", "1", "2", "-1"],
            FLOAT: ["0.5", "-1.0"],
            TEXT: ["'a'", "'b'"],
            TRUTH: ["true", "false"],
        }
        if not depth or (type != TRUTH and self.chance(0.3)):
            if leaves and self.chance(0.8):
                return self.random.choice(leaves)
            return self.random.choice(constants.get(type, ["[1, 2]", "[0, null, 2]", "range(1, 0)"]))
        while True:
            form = self.random.choice(FORMS[type] + FORMS["any"]).replace("SAME", type)
            if all(self.named(kind) for kind in (NODE, EDGE, PATH, EDGES) if f"<{kind}>" in form):
                return self.filled(form, depth - 1)

    def filled(self, form, depth):
        """`<int>` is a value, `<x int>` names an item until the form ends, and `<x>` is that name."""
        outer, parts, pending = dict(self.scope), form.replace(">", "<").split("<"), []
        for place in range(1, len(parts), 2):
            word = parts[place]
            if word == "body":
                self.scope |= pending
                parts[place] = ""
            elif word.startswith("x "):
                pending.append((f"v{next(self.numbers)}", word[2:]))
                parts[place] = pending[-1][0]
            elif word in ("pattern", "open pattern"):
                parts[place] = self.path(self.random.choice([1, 1, 2]), word != "pattern")
            elif word == "sign":
                parts[place] = self.random.choice(["<", "<=", "=", "<>", ">=", ">"])
            elif word == "same":
                parts[place] = self.random.choice(["=", "<>"])
            elif word == "quantifier":
                parts[place] = self.random.choice(["all", "all", "any", "none", "single"])
            elif word == "x":
                parts[place] = pending[-1][0]
            elif word in (NODE, EDGE, PATH, EDGES):
                parts[place] = self.random.choice(self.named(word))
            else:
                parts[place] = self.value(word, depth)
        self.scope = outer
        return f"({''.join(parts)})"


FORMS = {
    "any": [
        "CASE WHEN <truth> THEN <SAME> ELSE <SAME> END",
        "CASE <int> WHEN 1 THEN <SAME> END",
        "coalesce(<SAME>, <SAME>)",
    ],
    INT: [
        *[
            "<int> + <int>",
            "<int> - <int>",
            "<int> * <int>",
            "<int> / 2",
            "<int> % -2",
            "abs(<int>)",
            "size(<text>)",
        ],
        *[
            "size(<ints>)",
            "head(<ints>)",
            "<ints>[<int>]",
            "length(<path>)",
            "size(<edges>)",
            "last(<edges>).n",
        ],
        *[
            "reduce(<x int> = <int>, <x int> IN <ints> | <body><int>)",
            "COUNT { <open pattern> }",
            "startNode(<edge>).n",
        ],
        "{k: <int>, l: <text>}.k",
        "reduce(<x int> = 1, <x int> IN <ints> | <body><int> + <x>)",
    ],
    FLOAT: [
        *[
            "<float> + <int>",
            "<float> * <float>",
            "-(<float>)",
            "<float> / 2",
            "<float> % 2",
            "toFloat(<int>)",
        ],
        "reduce(<x float> = 0.0, <x edge> IN <edges> | <body><float> + <x>.f)",
    ],
    TEXT: ["<text> + <text>", "toUpper(<text>)", "toString(<int>)", "type(<edge>)", "head(labels(<node>))"],
    TRUTH: [
        *["<int> <sign> <int>", "<float> <sign> <int>", "<text> <sign> <text>", "<ints> <same> <ints>"],
        *["<truth> AND <truth>", "<truth> OR <truth>", "<truth> XOR <truth>", "NOT <truth>", "<int> IS NULL"],
        *["<int> IN <ints>", "<float> IN <ints>", "<text> STARTS WITH <text>", "<text> CONTAINS <text>"],
        *[
            "<node> <same> <node>",
            "<node> <same> <node>",
            "<edge> <same> <edge>",
            "<node>:A",
            "<node> IN nodes(<path>)",
            "<node>.n IN <ints>",
        ],
        *[
            "<pattern>",
            "NOT <pattern>",
            "EXISTS { MATCH <open pattern> WHERE <truth> }",
            "id(<node>) <sign> id(<node>)",
        ],
        "<quantifier>(<x int> IN <ints> WHERE <body><truth>)",
        "<quantifier>(<x edge> IN <edges> WHERE <body><x>.n <sign> <int>)",
        "<quantifier>(<x node> IN nodes(<path>) WHERE <body><x>.n <sign> 1)",
        "<quantifier>(<x edge> IN relationships(<path>) WHERE <body><x>.f <sign> 0)",
    ],
    INTS: [
        *[
            "[<int>, <int>]",
            "range(<int> % 3, 2)",
            "<ints> + <ints>",
            "<ints> + <int>",
            "tail(<ints>)",
            "reverse(<ints>)",
        ],
        *[
            "<ints>[<int>..<int>]",
            "[<x int> IN <ints> WHERE <body><truth> | <int>]",
            "[<x node> IN nodes(<path>) | <x>.n]",
        ],
        "[<x edge> IN <edges> | <x>.n]",
    ],
}
