# A rule book. Copy it, edit the copy, and pass it as --rules FILE.
format_version: 1

# needs:   the model's classes that satisfy the rule; any one of them will do
# place:   where it must be: head, hands, torso, held or arm
# who:     `each` person, or `anyone` in the frame
# except:  people with this on their arm are exempt
rules:
  no_helmet: {title: No helmet, needs: [helmet], place: head}
  no_gloves:
    title: No gloves
    needs: [glove]
    place: hands
    except: [badge]
    note: An image cannot show that gloves insulate. The check is only that gloves are worn.
  no_vest: {title: No vest, needs: [vest], place: torso}
  no_tool: {title: No operating tool, needs: [operatingbar, powerchecker], place: held, who: anyone}
  no_supervisor: {title: No supervisor, needs: [badge], place: arm, who: anyone}

# The rules of each type of work, for --work. `general` applies without it. `needs` narrows a rule for that work.
work:
  general: {rules: [no_helmet]}
  maintenance: {rules: [no_helmet, no_gloves]}
  construction: {rules: [no_helmet, no_vest]}
  switching:
    rules: [no_helmet, no_gloves, no_tool, no_supervisor]
    needs: {no_tool: [operatingbar]}
  voltage_test:
    rules: [no_helmet, no_gloves, no_tool, no_supervisor]
    needs: {no_tool: [powerchecker]}

# In a video, a violation becomes an event once it has been seen for this long.
raise_after_s: 0.5
# The event is closed when its person has complied, or been out of view, for this long.
# Its end is still the moment when the violation was last seen.
complied_after_s: 15
gone_after_s: 3
