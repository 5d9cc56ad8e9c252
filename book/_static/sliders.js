// Shows the frame that matches the sliders. sdefit.teaching.explore writes the markup, with the
// frames in order and the last slider varying fastest.
for (const demo of document.querySelectorAll(".explore")) {
  const sliders = demo.querySelectorAll("input");
  const frames = demo.querySelectorAll("img");
  const update = () => {
    let index = 0;
    for (const slider of sliders) {
      const texts = JSON.parse(slider.dataset.texts);
      const readout = slider.nextElementSibling;
      readout.textContent = texts[slider.value];
      // Room for the longest value, so that the track does not move under a finger.
      readout.style.width = `${Math.max(...texts.map((text) => text.length)) + 1}ch`;
      slider.setAttribute("aria-valuetext", texts[slider.value]);
      index = index * texts.length + slider.valueAsNumber;
    }
    frames.forEach((frame, i) => frame.classList.toggle("shown", i === index));
  };
  demo.addEventListener("input", update);
  window.addEventListener("pageshow", update); // a browser may restore a slider's position
  update();
}
