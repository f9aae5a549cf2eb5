//! The statements that all shaders are made of.

use super::Production;

pub(super) const GRAMMAR: &[Production] = &[
    ("bound", &["(`atom` & 3u)", "(data.trips & 3u)", "(data.trips & 3u)", "3u"]),
    ("block", &["`statement`", "`statement`\n`statement`", "`statement`\n`statement`\n`statement`"]),
    ("exit", &["", "", "`break`", "`return`"]),
    (
        "branch",
        &[
            "if (`test`) {\n`block`\n`exit`\n}",
            "if (`test`) {\n`block`\n} else {\n`block`\n}",
            "switch (`atom` & 3u) {\ncase 0u:\nif (`test`) break;\n`block`\nbreak;\ncase 1u:\n`block`\n`exit`\nbreak;\n}",
            "switch (`atom` & 3u) {\ncase 0u:\ncase 2u:\n`block`\nbreak;\ndefault:\n`simple`\n`exit`\nbreak;\n}",
            "switch (`atom` & 3u) {\ncase 0u:\n`simple`\n`exit`\nbreak;\ndefault:\n`block`\ncase 1u:\nbreak;\n}",
            "switch (`atom` & 3u) {\ncase 0u:\n`block`\n`exit`\ndefault:\nif (`test`) break;\n`block`\nbreak;\n}",
            "switch (`atom` & 3u) {\ncase 0u:\n`simple`\ncase 1u:\n`block`\ncase 2u:\nif (`test`) break;\n`simple`\n}",
        ],
    ),
    (
        "loop",
        &[
            "for (# = 0u; # < `bound`; #++) {\n`block`\n}",
            "for (# = 0u; # < `bound`; #++, `read`) {\n`simple`\nif (`test`) continue;\n`block`\n}",
            "for (# = 0u; ; #++) {\n`read`;\nif (# >= `bound`) break;\n`block`\n}",
            "for (# = 0u; ; ) {\nif (!(# < `bound`)) break;\n`block`\n`read`;\n#++;\n}",
            "for (# = 0u; ; #++) {\nif (# >= `bound`) {\n`simple`\nbreak;\n}\n`block`\n}",
            "for (# = 0u; # < `bound`; # = min(# + 1u + (`variable` & 1u), 3u)) {\n`block`\n}",
            "for (# = 0u; `read`, # < `bound`; #++) {\n`block`\n}",
            "for (# = 0u; `read`, # < `bound`; #++) {}\n`loop`",
            "# = 0u;\ndo {\n`block`\n} while (++# < `bound`);",
            "# = 0u;\ndo {\n`read`;\n} while (`read`, ++# < `bound`);\n`loop`",
        ],
    ),
];
