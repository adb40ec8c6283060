//! Which numbers are likely to be a robot's state and its action, by names and message types alone.

use ca3_core::{Field, Kind, Stream};
use ca3_timesync::message_type;

use super::words::{Words, is_among};

/// A wider field is no robot's joints.
const MOST_ELEMENTS: usize = 256;
const JOINTS: &str = "joint joints qpos qp";
const TOOL: &str = "ee eef tool tcp cartesian end";
const ORIENTATION: &str = "ori orientation quat quaternion rot rotation";
const LEADER: &str = "leader master gello";
/// What a controller reports beside the place where a thing is.
const NO_POSITION: &str = "vel velocity velocities qvel speed twist acceleration accelerations effort efforts \
    torque torques force wrench current temperature cos sin error desired reference output next covariance \
    max min time stamp timestamp index stalled reached object site to rel limit limits gains";

/// One selector of a feature.
#[derive(Debug, Clone)]
pub(crate) struct Part<'a> {
    pub stream: &'a Stream,
    /// `None` for all of the stream.
    pub field: Option<&'a Field>,
    /// Empty for all of the field.
    pub elements: Vec<&'a str>,
}

#[derive(Debug, Default)]
pub(crate) struct Likely<'a> {
    pub state: Vec<Part<'a>>,
    pub action: Vec<Part<'a>>,
}

/// A field of numbers, with the words of its name and its stream's.
struct Leaf<'a> {
    stream: &'a Stream,
    field: &'a Field,
    words: Words,
    own_words: Words,
}

type Test<'t> = &'t dyn Fn(&Leaf<'_>) -> bool;

/// Whether a stream says what is to be done, as an operator's leader arm does too.
pub(crate) fn gives_commands(stream: &Stream) -> bool {
    let words = Words::of([stream.name.as_str()]);
    ca3_timesync::is_command(stream)
        || words.any(LEADER)
        || words.any("target")
        || stream.name.starts_with("action_")
}

impl<'a> Likely<'a> {
    pub fn among(streams: impl IntoIterator<Item = &'a Stream>) -> Self {
        let signals = streams.into_iter().filter(|stream| stream.kind == Kind::Signal);
        let mut leaves: Vec<_> = signals.flat_map(Leaf::all).collect();
        leaves.sort_by_key(|leaf| &leaf.stream.name);
        let (commands, readings): (Vec<_>, Vec<_>) =
            leaves.iter().partition(|leaf| gives_commands(leaf.stream));
        let action = parts(action(&commands));
        let mut state = parts(state(&readings));
        state = state.into_iter().flat_map(|part| part.split_like(&action)).collect();
        // Both in one order: each arm, and then its gripper.
        let [state, action] = [state, action].map(|mut parts| {
            parts.sort_by_cached_key(Part::place);
            parts
        });
        Self { state, action }
    }
}

fn state<'l, 'a>(leaves: &[&'l Leaf<'a>]) -> Vec<&'l Leaf<'a>> {
    let is_called = |name: &'static str| move |leaf: &Leaf<'_>| leaf.stream.name == name;
    let is_observed = |leaf: &Leaf<'_>| is_among(&leaf.stream.name, "obs observation observations");
    let complete: [Test<'_>; 3] =
        [&is_called("observation.state"), &is_called("observation.qpos"), &|leaf| {
            is_observed(leaf) && is_among(&leaf.field.name, "state qpos")
        }];
    let mut chosen = first_of(leaves, &complete);
    if !chosen.is_empty() {
        return chosen;
    }
    let is_arm = |leaf: &Leaf<'_>| leaf.is_position() && !leaf.words.any("gripper");
    let arms: [Test<'_>; 7] = [
        &is_called("state"),
        &is_called("qpos"),
        // robosuite's actions move the tool.
        &|leaf| {
            is_observed(leaf)
                && is_arm(leaf)
                && leaf.words.any(TOOL)
                && leaf.words.any("pos ori quat")
        },
        &|leaf| message_type(leaf.stream) == "JointState" && leaf.field.name == "position",
        &|leaf| is_arm(leaf) && leaf.words.any(JOINTS),
        &|leaf| is_arm(leaf) && leaf.words.any(TOOL),
        &|leaf| message_type(leaf.stream) == "Odometry" && leaf.is_twist(),
    ];
    chosen = first_of(leaves, &arms);
    // A bus of all joints repeats the topics of single arms.
    let all = chosen.clone();
    chosen.retain(|leaf| !all.iter().any(|wider| wider.holds_all_of(leaf)));
    let has_gripper = |leaf: &&Leaf<'_>| {
        Words::of(leaf.field.element_names.iter().map(String::as_str)).any("gripper")
    };
    if !chosen.iter().any(has_gripper) {
        add(&mut chosen, leaves, &|leaf| leaf.is_gripper());
    }
    chosen
}

fn action<'l, 'a>(leaves: &[&'l Leaf<'a>]) -> Vec<&'l Leaf<'a>> {
    let is_named = |leaf: &Leaf<'_>| is_among(&leaf.stream.name, "action actions");
    let named = first_of(leaves, &[&is_named]);
    let offers_choice = |list: &str| named.iter().any(|leaf| leaf.own_words.any(list));
    let says_it_twice = offers_choice(JOINTS) && offers_choice(TOOL);
    if !named.is_empty() && !says_it_twice {
        return named;
    }
    let (leaders, leaves): (Vec<_>, Vec<_>) =
        leaves.iter().copied().partition(|leaf| leaf.words.any(LEADER));
    let is_arm = |leaf: &Leaf<'_>| {
        !leaf.own_words.any(NO_POSITION) && !leaf.words.any("gripper") && !leaf.is_twist()
    };
    let is_joints = |leaf: &Leaf<'_>| {
        let is_typed = is_among(message_type(leaf.stream), "JointTrajectory JointState");
        is_arm(leaf)
            && (is_typed
                || !leaf.words.any(TOOL)
                    && (leaf.words.any(JOINTS) || leaf.words.any("arm controller")))
    };
    let mut chosen = first_of(&leaves, &[&is_joints]);
    for (leaves, test) in [
        (&leaders, &is_joints as Test<'_>),
        (&leaves, &|leaf| is_arm(leaf) && leaf.words.any(TOOL)),
    ] {
        if chosen.is_empty() {
            add(&mut chosen, leaves, test);
        }
    }
    let is_gripper: Test<'_> = &|leaf| leaf.is_gripper();
    let has_gripper = leaves.iter().any(|leaf| leaf.is_gripper());
    add(&mut chosen, if has_gripper { &leaves } else { &leaders }, is_gripper);
    // A base's command passes through several topics, of which the last has the shortest name.
    let twists = leaves.iter().filter(|leaf| leaf.is_twist());
    let shortest = twists.map(|leaf| leaf.stream.name.len()).min().unwrap_or(0);
    add(&mut chosen, &leaves, &|leaf| leaf.is_twist() && leaf.stream.name.len() <= shortest + 1);
    if chosen.iter().all(|leaf| leaf.is_gripper()) {
        add(&mut chosen, &leaves, &|leaf| is_arm(leaf) && message_type(leaf.stream) != "Joy");
    }
    chosen
}

/// The leaves that pass the first test that any does.
fn first_of<'l, 'a>(leaves: &[&'l Leaf<'a>], tests: &[Test<'_>]) -> Vec<&'l Leaf<'a>> {
    let passing =
        |test: &Test<'_>| Vec::from_iter(leaves.iter().copied().filter(|leaf| test(leaf)));
    tests.iter().map(passing).find(|found| !found.is_empty()).unwrap_or_default()
}

fn add<'l, 'a>(chosen: &mut Vec<&'l Leaf<'a>>, leaves: &[&'l Leaf<'a>], test: Test<'_>) {
    let mut found = first_of(leaves, &[test]);
    found.retain(|leaf| !chosen.iter().any(|known| std::ptr::eq(*known, *leaf)));
    chosen.extend(found);
}

/// A stream of which everything is chosen is one part. Joints are listed, so that they are easy to choose among.
fn parts<'a>(leaves: Vec<&Leaf<'a>>) -> Vec<Part<'a>> {
    let of_stream = |leaves: &[&Leaf<'a>]| match leaves.len() == leaves[0].stream.fields.len() {
        true => vec![Part { stream: leaves[0].stream, field: None, elements: Vec::new() }],
        false => leaves.iter().map(|leaf| leaf.part()).collect(),
    };
    leaves.chunk_by(|a, b| a.stream.name == b.stream.name).flat_map(of_stream).collect()
}

impl<'a> Leaf<'a> {
    fn all(stream: &'a Stream) -> impl Iterator<Item = Self> {
        let fits =
            |field: &&Field| is_selectable(field) && field.ty.element_count() <= MOST_ELEMENTS;
        stream.fields.iter().filter(fits).map(move |field| Self {
            stream,
            field,
            words: Words::of([stream.name.as_str(), &field.name]),
            own_words: Words::of([field.name.as_str()]),
        })
    }

    fn is_position(&self) -> bool {
        !self.words.any(NO_POSITION)
    }

    fn is_gripper(&self) -> bool {
        let grips =
            self.words.any("gripper grip") || self.words.any("effector") && !self.words.any("end");
        grips && self.is_position() && !self.words.any("pose tf imu status")
    }

    fn is_twist(&self) -> bool {
        self.own_words.any("linear angular") && self.field.ty.element_count() == 3
    }

    fn holds_all_of(&self, other: &Self) -> bool {
        let (own, others) = (&self.field.element_names, &other.field.element_names);
        (1..own.len()).contains(&others.len()) && others.iter().all(|name| own.contains(name))
    }

    fn part(&self) -> Part<'a> {
        let names = self.field.element_names.iter().map(String::as_str);
        let is_listed = is_among(message_type(self.stream), "JointTrajectory JointState")
            && names.clone().all(can_be_listed);
        Part {
            stream: self.stream,
            field: Some(self.field),
            elements: names.filter(|_| is_listed).collect(),
        }
    }
}

/// A trajectory's last point is chosen with `point`, and not by name.
pub(super) fn is_selectable(field: &Field) -> bool {
    field.ty.scalar().is_some() && !field.name.starts_with(ca3_recipe::LAST_POINT)
}

/// Whether a name in brackets can be taken for nothing else.
fn can_be_listed(name: &str) -> bool {
    name.trim() == name
        && name.contains(char::is_alphabetic)
        && !name.contains([',', '[', ']', ':', '"'])
}

impl<'a> Part<'a> {
    pub fn selector(&self) -> String {
        let field = self.field.map_or(String::new(), |field| format!(".{}", field.name));
        let elements = if self.elements.is_empty() {
            String::new()
        } else {
            format!("[{}]", self.elements.join(","))
        };
        format!("{}{field}{elements}", self.stream.name)
    }

    pub fn fields(&self) -> &'a [Field] {
        self.field.map_or(&self.stream.fields, std::slice::from_ref)
    }

    pub fn width(&self) -> usize {
        match self.elements.len() {
            0 => self.fields().iter().map(|field| field.ty.element_count()).sum(),
            listed => listed,
        }
    }

    /// The joints of each command in that command's order, and then the others.
    fn split_like(self, action: &[Self]) -> Vec<Self> {
        let (mut rest, mut pieces) = (self.elements.clone(), Vec::new());
        for command in action.iter().filter(|command| !command.elements.is_empty()) {
            if command.elements.iter().all(|name| rest.contains(name)) {
                rest.retain(|name| !command.elements.contains(name));
                pieces.push(command.elements.clone());
            }
        }
        if pieces.is_empty() {
            return vec![self];
        }
        rest.sort_by_cached_key(|name| place(&[name]));
        pieces.extend(rest.chunk_by(|a, b| place(&[a]) == place(&[b])).map(<[_]>::to_vec));
        pieces.into_iter().map(|elements| Self { elements, ..self.clone() }).collect()
    }

    fn place(&self) -> (u8, bool, bool) {
        let field = self.field.map_or("", |field| &field.name);
        place(&[
            self.stream.name.as_str(),
            field,
            self.elements.first().copied().unwrap_or_default(),
        ])
    }
}

/// The side, whether it is a gripper, and whether it is an orientation.
fn place(names: &[&str]) -> (u8, bool, bool) {
    let words = Words::of(names.iter().copied());
    let is_robot = |number: &str| names.iter().any(|name| name.starts_with(number));
    let side =
        match (words.any("left") || is_robot("robot0"), words.any("right") || is_robot("robot1")) {
            (true, false) => 0,
            (false, true) => 1,
            _ => 2,
        };
    let grips = words.any("gripper grip finger effector");
    // A single gripper has a left and a right finger.
    let side = if words.any("finger") && !words.any("arm gripper") { 2 } else { side };
    (side, grips, words.any(ORIENTATION))
}
