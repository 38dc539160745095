//! One layer of the report's map, thinned so that the page stays small and quick.

use serde::Serialize;

/// Of a larger layer, an even sample is shown.
const MAX_SHAPES: usize = 50_000;
/// Beyond this, lines lose corners between their ends.
const MAX_CORNERS: usize = 400_000;

/// A point or a line, as longitudes and latitudes.
pub struct Shape {
    pub label: Option<String>,
    pub corners: Vec<[f64; 2]>,
}

#[derive(Serialize)]
pub struct Layer {
    name: &'static str,
    /// How many shapes there were before thinning.
    total: usize,
    /// The steps from one corner to the next, in hundred-thousandths of a degree east and north.
    shapes: Vec<Vec<i32>>,
    /// One for each shape, or none at all.
    labels: Vec<String>,
}

impl Layer {
    /// None if there is nothing to show. `shape` is called only for the things that are shown.
    pub fn new<T>(name: &'static str, things: &[T], shape: impl Fn(&T) -> Shape) -> Option<Self> {
        let sample = things
            .iter()
            .step_by(things.len().div_ceil(MAX_SHAPES).max(1));
        let shapes = sample.map(shape).filter(|shape| !shape.corners.is_empty());
        let shapes: Vec<Shape> = shapes.collect();
        let corners: usize = shapes.iter().map(|shape| shape.corners.len()).sum();
        let stride = corners.div_ceil(MAX_CORNERS);
        (!shapes.is_empty()).then(|| Self {
            name,
            total: things.len(),
            shapes: shapes.iter().map(|shape| shape.steps(stride)).collect(),
            labels: shapes.into_iter().filter_map(|shape| shape.label).collect(),
        })
    }
}

impl Shape {
    fn steps(&self, stride: usize) -> Vec<i32> {
        let (mut before, last) = ([0, 0], self.corners.len() - 1);
        let kept = (0..last).step_by(stride).chain([last]);
        let steps = kept.flat_map(|index| {
            let corner = self.corners[index].map(|degrees| (degrees * 1e5).round() as i32);
            let before = std::mem::replace(&mut before, corner);
            [0, 1].map(|axis| corner[axis].wrapping_sub(before[axis]))
        });
        steps.collect()
    }
}
