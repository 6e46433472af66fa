import copy
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest

import proactive_gym
from proactive_gym.rendering import Window, draw, picture

HOSTILE = "\x1b[2J\u202e" + "very long " * 5000


def played(turns, **kwargs):
    env = gym.make("ProactiveSynthetic-v0", n_topics=200, quitting=False, **kwargs)
    env.reset(seed=0, options={"tolerance": 0.8})
    for _ in range(turns):
        if env.step(0)[2]:
            break
    return env


def test_ansi_shows_names_relations_satisfaction_and_distance():
    env = played(6, render_mode="ansi")
    text, transcript = env.render(), env.unwrapped.transcript()
    assert text.startswith(f"From {transcript.start} to {transcript.goal}")
    assert any(turn.user_topics for turn in transcript.turns)
    for turn in transcript.turns:
        assert "{} -[{}]-> {}".format(*turn.fact) in text
        assert f"satisfaction {turn.satisfaction:.3f}, distance {turn.distance}" in text
        assert all(topic in text for topic in turn.user_topics)


def test_no_field_of_a_transcript_can_command_the_terminal():
    transcript, bad = played(1).unwrapped.transcript(), "\x1b[2J\n\u202e"
    words = {"topic": bad, "fact": (bad,) * 3, "agent_text": bad, "user_text": bad}
    turn = replace(
        transcript.turns[0],
        user_topics=(bad,),
        user_preferences=(0.5,),
        diagnostics={bad: 1.0},
        **words,
    )
    hostile = replace(transcript, start=bad, goal=bad, agent=bad, turns=[turn])
    lines = proactive_gym.format_transcript(hostile).split("\n")
    assert len(lines) == 7
    assert all(line.isprintable() for line in lines)


def test_frames_have_one_size_and_follow_the_dialogue():
    env = played(0, render_mode="rgb_array", max_turns=40)
    frames, ended = [env.render()], False
    while not ended:
        ended = env.step(0)[2]
        frames.append(env.render())
    assert {(frame.shape, frame.dtype.name) for frame in frames} == {((640, 1120, 3), "uint8")}
    assert len({frame.tobytes() for frame in frames}) == len(frames)
    assert np.array_equal(env.render(), frames[-1])


def test_chinese_names_are_not_boxes():
    def ink(character):
        return picture._stencil(character, 14, 100).tobytes()

    box = ink("\U0010fffd")
    glyphs = {ink(character) for character in "故宫颐和园簋瞳鳥éЖ"}
    assert len(glyphs) == 10
    assert box not in glyphs


@pytest.mark.slow
def test_the_font_has_every_character_of_travel(real_data):
    world = proactive_gym.load_world("ProactiveKdConv-v0", domain="travel")
    font = picture._font(14)
    box = bytes(font.getmask("\U0010fffd"))
    assert [c for c in set("".join(world.names)) if bytes(font.getmask(c)) == box] == []


@pytest.mark.parametrize("name", [HOSTILE, "宫" * 500, "W" * 40])
def test_long_names_are_cut_to_their_room(name):
    assert 150 < picture._stencil(name, 14, 212).width <= 213


@pytest.mark.slow
def test_a_hub_costs_no_more_labels_than_fit(tmp_path):
    edges = [("hub", f"leaf {i}") for i in range(300)] + [("leaf 299", "a"), ("a", "goal")]
    (tmp_path / "star.tsv").write_text("".join(f"{a}\tto\t{b}\n" for a, b in edges))
    env = gym.make("ProactiveGraph-v0", triples=tmp_path / "star.tsv", max_candidates=None)
    env.reset(seed=0, options={"start": "hub", "goal": "goal"})
    world, transcript = env.unwrapped.world, env.unwrapped.transcript()
    picture._stencil.cache_clear()
    frame = draw(world, transcript, world.neighbours(world.topic_id("hub")))
    assert picture._stencil.cache_info().currsize < 2 * picture.MAX_SHOWN
    # The one neighbour that is closer to the goal is among those drawn, above the legend.
    assert (frame[:600] == (0x00, 0x72, 0xB2)).all(axis=-1).any()


def test_the_window_shows_the_frame_and_stays_closed_once_dismissed():
    frame = played(2, render_mode="rgb_array").render()
    window = Window(fps=0)
    window.show(frame)
    import pygame

    shown = pygame.surfarray.array3d(pygame.display.get_surface())
    assert np.array_equal(shown.swapaxes(0, 1), frame)
    copy.deepcopy(window).close()
    assert pygame.display.get_init()
    pygame.event.post(pygame.event.Event(pygame.QUIT))
    window.show(frame)
    window.show(frame)
    assert not pygame.display.get_init()
